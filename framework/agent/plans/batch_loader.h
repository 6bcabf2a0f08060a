#pragma once

#include <span>
#include <vector>

#include "device_rollout.h"
#include "update_program.h"
#include "variable_store.h"

namespace troupe {

/// Fills the inputs of an update's plan. Host memory must stay as it is until the device is done.
class BatchLoader {
 public:
  BatchLoader(const Model& model, VariableStore& store, std::int64_t envs,
              const UpdateProgram& program, const Plan& plan);

  /// These lay rollouts side by side. `first_env` is the place of this one's first environment.
  void load(const Rollout& rollout, std::int64_t first_env);
  void load(const DeviceRollout& rollout, std::int64_t first_env);
  /// Takes a sample from replay. A column that has a mirror is uploaded beside the device's work,
  /// and may change once the mirror's `wait` has returned. The others may change at once.
  void load_sample(const Table& sample, const Mirrors& mirrors = {});

 private:
  struct Bootstrap {
    Plan plan;
    std::int64_t rows;
    std::vector<Port> inputs;
    Port results;
  };
  /// Which environments of the batch a rollout has.
  struct Share {
    std::int64_t first_env, envs;
  };

  void load_steps(Port port, Transfer::Kind kind, const std::byte* from, const Column& column,
                  Share share);
  void evaluate_finals(const Bootstrap& bootstrap, const Rollout& rollout, std::int64_t first_env);
  void evaluate_finals(const Bootstrap& bootstrap, const DeviceRollout& rollout,
                       std::int64_t first_env);

  Device* device_;
  std::int64_t envs_;
  Columns seen_, acted_;
  std::vector<Port> seen_ports_, last_ports_, acted_ports_, sample_ports_;
  std::vector<Bootstrap> bootstraps_;
};

}  // namespace troupe
