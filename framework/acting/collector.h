#pragma once

#include <atomic>
#include "delivery.h"
#include "experiment.h"

namespace troupe {

/// The work of one agent actor: it fills the delivery of each credit that it is granted.
class Collector {
 public:
  virtual ~Collector() = default;

  /// Goes on from an `ActorReport::state`. Gives a notice if it cannot do so exactly.
  virtual std::optional<std::string> restore(std::span<const std::byte> state) = 0;
  /// Returns false if `halt` is set first, or while its environments work elsewhere. In that case,
  /// call it again with the same credit once `EnvHooks::wake` has been called.
  virtual bool collect(const Credit& credit, const std::atomic<bool>& halt) = 0;
  /// After `collect` threw `EnvironmentCrash`, lets it go on with new environments.
  virtual void recover(const Credit& /*credit*/) {}
};

struct CollectorSetup {
  ExperimentPtr experiment;
  int actor = 0;  ///< Its number in the run.
  /// Keeps an actor that starts afresh in mid-run from repeating the episodes of the first.
  std::uint64_t generation = 0;
  EnvHooks hooks;
  int place = actor;  ///< Its number in this process.
};

/// Plays, and delivers the rollouts.
std::unique_ptr<Collector> collect_rollouts(const CollectorSetup& setup);
/// Plays, and delivers the gradient of each rollout.
std::unique_ptr<Collector> collect_gradients(const CollectorSetup& setup);
/// Reads recorded steps, and delivers each batch as a rollout of one step in many environments.
std::unique_ptr<Collector> collect_records(const CollectorSetup& setup);

}  // namespace troupe
