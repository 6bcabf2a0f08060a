#pragma once

#include <atomic>
#include "delivery.h"
#include "experiment.h"

namespace troupe {

/// The work of one agent actor: it fills the delivery of each credit that it is granted.
class Collector {
 public:
  virtual ~Collector() = default;

  /// Switches to a role ahead of any credit, so that a state that was saved in it can be restored.
  virtual void take_role(const Role& /*role*/) {}

  /// Resumes from an `ActorReport::state`. Returns a notice if it cannot do so exactly.
  virtual std::optional<std::string> restore(std::span<const std::byte> state) = 0;
  /// Fills the credit's delivery. Returns false if `halt` is set first, or while its environments
  /// work elsewhere; then call it again with the same credit after `EnvHooks::wake`.
  virtual bool collect(const Credit& credit, const std::atomic<bool>& halt) = 0;
  /// Prepares to go on with new environments after `collect` has thrown `EnvironmentCrash`.
  virtual void recover(const Credit& /*credit*/) {}
};

struct CollectorSetup {
  ExperimentPtr experiment;
  int actor = 0;  ///< Its number in the run.
  /// Varies the seeds, so that an actor that starts in mid-run does not repeat earlier episodes.
  std::uint64_t generation = 0;
  EnvHooks hooks;
  int place = actor;  ///< Its number in this process.
};

/// Makes a collector that plays and delivers the rollouts.
std::unique_ptr<Collector> collect_rollouts(const CollectorSetup& setup);
/// Makes a collector that plays and delivers the gradient of each rollout.
std::unique_ptr<Collector> collect_gradients(const CollectorSetup& setup);
/// Makes a collector that delivers recorded steps, as rollouts of one step in many environments.
std::unique_ptr<Collector> collect_records(const CollectorSetup& setup);

}  // namespace troupe
