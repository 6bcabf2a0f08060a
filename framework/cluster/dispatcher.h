#pragma once

#include <deque>

#include "packet.h"

namespace troupe {

/// The learner's account with one worker. A snapshot goes to it once for all its actors, and at
/// most one is on its way. Credits that need another wait for that one to arrive; in async they
/// then all get the newest.
class Dispatcher {
 public:
  Dispatcher(ExperimentPtr experiment, WorkerIds ids);

  void grant(const Credit& credit) { waiting_.push_back(credit); }
  /// What may be sent now. Ask until there is nothing.
  std::optional<CreditPacket> next();

  // These two throw `Error` if the worker breaks the rules.
  void snapshot_taken();
  /// Spends the actor's oldest credit, so no rollout can count twice.
  DeliveryPtr receive(const Packet& packet);

 private:
  ExperimentPtr experiment_;
  WorkerIds ids_;
  std::deque<Credit> waiting_;
  std::vector<std::deque<DeliveryPtr>> owed_;  ///< For each place.
  std::int64_t sent_version_ = -1;
  bool on_its_way_ = false;
};

}  // namespace troupe
