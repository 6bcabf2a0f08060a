#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "statistics.h"
#include "update_program.h"
#include "variable_store.h"

namespace troupe {

/// Runs an agent's update on the variables of a store.
class Trainer {
 public:
  /// A batch will hold `envs` environments. The model and the store must outlive the trainer.
  Trainer(const Model& model, VariableStore& store, std::int64_t envs, UpdateRole role);
  Trainer(const Model& model, VariableStore& store, std::int64_t envs, UpdateProgram program);

  /// Puts the rollouts side by side as the batch. They must stay as they are until the round ends.
  void load(std::span<const Rollout* const> rollouts);

  /// Starts one round, with schedules at step `steps`; the device may still be at work on return.
  /// If `halt` is set in one of several updates, it undoes the round and returns false.
  bool begin(std::int64_t steps, Random random, const std::atomic<bool>& halt);
  /// Waits for the round. Throws `Error` if a loss or a gradient is not finite.
  void end();

  /// Of the last round, in the order of the model's metrics.
  const MetricMeans& metrics() const { return metrics_; }
  std::int64_t updates_per_round() const { return updates_per_round_; }

 private:
  struct Bootstrap {
    Plan plan;
    std::int64_t rows;
    std::vector<Port> inputs;
    Port results;
  };
  struct StagePorts {
    Port units, rows;
  };

  void upload_steps(Port port, Transfer::Kind kind, const std::byte* column, std::size_t row,
                    const Rollout& rollout, std::int64_t first_env);
  void evaluate_finals(const Bootstrap& bootstrap, const Rollout& rollout, std::int64_t first_env);
  bool run_epoch(const UpdateProgram::Loop& loop, std::span<const StagePorts> ports, Random& random,
                 const std::atomic<bool>& halt);
  void finish_epoch();

  const Model* model_;
  VariableStore* store_;
  Device* device_;
  std::int64_t envs_;
  UpdateProgram program_;
  std::int64_t updates_per_round_;
  Plan plan_;
  std::vector<Bootstrap> bootstraps_;
  std::vector<Port> seen_ports_, last_ports_, acted_ports_, schedule_ports_;
  std::vector<std::vector<StagePorts>> stage_ports_;
  Port key_port_;
  MetricMeans metrics_;
  std::int64_t steps_ = 0;
  const UpdateProgram::Loop* unfinished_ = nullptr;  ///< The epoch that the device was last given.

  // Host memory that the device copies from or to during an epoch.
  std::vector<float> schedule_values_, reported_;
  std::vector<std::int32_t> units_, rows_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace troupe
