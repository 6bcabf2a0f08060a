#pragma once

#include <deque>

#include "packet.h"

namespace troupe {

/// Tracks the credits of one worker for the learner. A snapshot is sent once for all its actors,
/// and at most one is in transit. Credits that need another snapshot wait until that one has
/// arrived; in async they then all get the newest.
class Dispatcher {
 public:
  Dispatcher(ExperimentPtr experiment, WorkerIds ids);

  void grant(const Credit& credit) { waiting_.push_back(credit); }
  /// Returns the next packet that may be sent now. Call it until it returns nothing.
  std::optional<CreditPacket> next();

  // These two throw `Error` if the worker breaks the rules.
  void snapshot_taken();
  /// Spends the actor's oldest credit, so no rollout can count twice.
  DeliveryPtr receive(const Packet& packet);

 private:
  ExperimentPtr experiment_;
  WorkerIds ids_;
  std::deque<Credit> waiting_;
  std::vector<std::deque<DeliveryPtr>> owed_;  ///< The undelivered credits of each actor.
  std::int64_t sent_version_ = -1;
  bool on_its_way_ = false;
};

}  // namespace troupe
