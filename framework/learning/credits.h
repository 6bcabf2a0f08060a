#pragma once

#include <deque>
#include <vector>

#include "actor_settings.h"
#include "delivery.h"

namespace troupe {

/// Decides which actor collects with which snapshot, and what makes up a batch. An actor needs a
/// credit for each rollout, so memory and policy lag are bounded although mailboxes are not.
///
///   lockstep   every actor collects round n with snapshot n
///   pipelined  every actor collects round n with snapshot n - 1, while round n - 1 is learned
///   async      an actor is granted the newest snapshot as soon as it delivers
class Credits {
 public:
  /// `earlier` is the snapshot before `first`, if a pipelined run is being resumed. `assign`
  /// gives each delivery its role as it is granted.
  Credits(const ActorSettings& settings, const SnapshotPtr& first, const SnapshotPtr& earlier,
          std::function<void(Delivery&)> assign = {});

  /// The credits to send, each to its delivery's actor. The caller clears the list.
  std::vector<Credit>& granted() { return granted_; }

  /// Adds actors and returns their numbers, the lowest free ones. They take part in all new rounds.
  std::vector<int> join(int actors);
  /// Removes actors and cancels their credits, which may complete a batch. They must not deliver.
  void leave(std::span<const int> actors);
  int actors() const { return actors_; }

  /// Whether the snapshot that played a delivery is more than actors.max_lag rounds old.
  bool is_stale(const Delivery& delivery) const;
  /// In async it returns false if the delivery is not `wanted`. That must then go to `recycle`.
  bool receive(const DeliveryPtr& delivery, bool wanted);
  void recycle(DeliveryPtr delivery);

  /// The next batch, or nothing while it is incomplete. Except in async, it is in actor order.
  std::span<const DeliveryPtr> batch();
  /// Ends the round: takes the batch back, and grants what the new snapshot allows. With
  /// `forgets_older`, no earlier snapshot is granted again.
  void publish(SnapshotPtr snapshot, bool forgets_older = false);

  const SnapshotPtr& newest() const { return history_.back(); }
  /// The snapshot `min_lag` rounds before the newest, or the first.
  const SnapshotPtr& oldest() const { return history_.front(); }

 private:
  struct Account {
    bool taken = true;
    int owed = 0;  ///< Its undelivered credits. Except in async, they are for the newest rounds.
  };
  struct OpenRound {
    std::vector<DeliveryPtr> arrived;
    int owed = 0;
  };

  bool in_rounds() const { return settings_.sync != Sync::async; }
  std::vector<int> open_accounts(int actors);
  void grant(int actor, const SnapshotPtr& snapshot);
  void open_round(const SnapshotPtr& snapshot);
  void grant_what_is_due();

  ActorSettings settings_;
  std::function<void(Delivery&)> assign_;
  std::deque<SnapshotPtr> history_;
  std::vector<Account> accounts_;
  int actors_ = 0;
  std::int64_t unlearned_ = 0;     ///< Credits granted, and not yet learned from or dropped.
  std::vector<OpenRound> rounds_;  ///< The rounds being collected, oldest first.
  std::deque<int> idle_;           ///< The actors that wait for a credit, in async.
  std::vector<DeliveryPtr> batch_, pool_;
  std::vector<Credit> granted_;
};

}  // namespace troupe
