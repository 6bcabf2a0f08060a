#pragma once

#include "acting_plan.h"
#include "resident_envs.h"

namespace troupe {

/// Plays resident environments with the weights of the learner's own store. The acting and the
/// steps of a rollout are recorded once, and replayed without the host.
class ResidentPlayer {
 public:
  /// The store and the environments must outlive it.
  ResidentPlayer(const Model& model, VariableStore& store, ResidentEnvs& envs);

  /// Gives the device the work of a rollout. `steps` is where the agent's schedules are read.
  void play(std::int64_t steps);

 private:
  ResidentPlayer(const Model& model, VariableStore& store, ResidentEnvs& envs,
                 const ActingProgram& program);
  void add_step(const Model& model, const ActingProgram& program, std::int64_t step,
                std::vector<Launch>& launches);

  Device* device_;
  ResidentEnvs* envs_;
  Plan plan_;
  ScheduleFeed schedules_;
  std::vector<std::uint64_t> keys_;  ///< One for each step.
  DeviceMemory keys_on_device_;
  std::vector<std::function<void()>> programs_;
};

}  // namespace troupe
