#pragma once

#include <deque>
#include <vector>

#include "delivery.h"
#include "experiment.h"

namespace troupe {

/// The three schedules: who may collect with which snapshot, and what makes up a batch. An actor
/// sends only what it was granted, so memory and lag are bounded although mailboxes are not.
///
///   lockstep   every actor collects round n with snapshot n
///   pipelined  every actor collects round n with snapshot n - 1, while round n - 1 is learned
///   async      an actor is granted the newest snapshot as soon as it delivers
class Credits {
 public:
  /// `earlier` is the snapshot before `first`, if a pipelined run is being resumed.
  Credits(const ActorSettings& settings, const SnapshotPtr& first, const SnapshotPtr& earlier);

  /// Grants to send, each to its delivery's actor. The caller clears the list.
  std::vector<Grant>& grants() { return grants_; }

  /// Returns false if the delivery is too old to learn from; it must then be given to `recycle`.
  bool receive(const DeliveryPtr& delivery);
  void recycle(DeliveryPtr delivery);

  /// The next batch, or nothing while it is incomplete. In rounds it is in the order of the actors.
  std::span<const DeliveryPtr> batch();
  /// Ends the round: takes the batch back, and grants what the new snapshot allows.
  void publish(SnapshotPtr snapshot);

  const SnapshotPtr& newest() const { return history_.back(); }
  /// The snapshot `min_lag` rounds before the newest, or the first.
  const SnapshotPtr& oldest() const { return history_.front(); }

 private:
  void grant(int actor, const SnapshotPtr& snapshot);

  void grant_round(const SnapshotPtr& snapshot);
  void grant_idle();

  ActorSettings settings_;
  std::deque<SnapshotPtr> history_;
  std::vector<int> owed_;                         ///< For each actor, the grants not yet delivered.
  std::int64_t unlearned_ = 0;                    ///< Granted, and neither learned nor dropped.
  std::vector<std::deque<DeliveryPtr>> arrived_;  ///< For each actor; only in rounds.
  int actors_arrived_ = 0;
  std::deque<int> idle_;  ///< Only in async.
  std::vector<DeliveryPtr> batch_, pool_;
  std::vector<Grant> grants_;
};

}  // namespace troupe
