#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "schedule_inputs.h"
#include "statistics.h"
#include "update_program.h"
#include "variable_store.h"

namespace troupe {

/// Runs an agent's update on the variables of a store.
class UpdateRunner {
 public:
  /// `envs` is as for `trace_update`. The model and the store must outlive the runner.
  UpdateRunner(const Model& model, VariableStore& store, std::int64_t envs, UpdatePart part);
  UpdateRunner(const Model& model, VariableStore& store, std::int64_t envs, UpdateProgram program);

  /// An observer is called after updates have been queued on the device, with their number and the
  /// run's step.
  using Observer = std::function<void(std::int64_t updates, std::int64_t steps)>;
  void observe_updates(Observer observer) { observer_ = std::move(observer); }

  /// Each sets the batch, which must stay as it is until `end`: rollouts side by side, or a sample
  /// from replay.
  void load(std::span<const Rollout* const> rollouts);
  void load_sample(const Table& sample);

  /// Starts to learn from the batch; the device may still be at work on return. If `halt` is set
  /// during a loop of minibatches, it undoes its changes and returns false.
  bool begin(const RunPosition& position, Random random, const std::atomic<bool>& halt);
  /// Waits for the updates to finish. Throws `Error` if a loss or a gradient is not finite.
  void end();

  Device& device() const { return *device_; }

  // These describe the last batch.
  /// The reported values, in the order of the model's metrics.
  const MetricMeans& metrics() const { return metrics_; }
  std::int64_t updates() const { return updates_; }
  /// What the agent gave to `prioritize`; empty if nothing is drawn by priority.
  std::span<const float> errors() const { return errors_; }

 private:
  struct Bootstrap {
    Plan plan;
    std::int64_t rows;
    std::vector<Port> inputs;
    Port results;
  };
  /// A loop, with the host memory that the device copies from or to during an epoch.
  struct BoundLoop {
    BoundLoop(const UpdateProgram::Loop& of, const Plan& plan);
    void deal_units(Random& random);

    const UpdateProgram::Loop* loop;
    std::vector<Port> unit_ports, row_ports;  ///< For each stage.
    std::vector<std::int32_t> units, rows;
    std::vector<std::int32_t> minibatch_of, next_places;  ///< Scratch for `deal_units`.
    std::vector<std::uint64_t> keys;
    std::vector<float> reported;
    bool under_way = false;
  };

  void upload_steps(Port port, Transfer::Kind kind, const std::byte* column, std::size_t row,
                    const Rollout& rollout, std::int64_t first_env);
  void evaluate_finals(const Bootstrap& bootstrap, const Rollout& rollout, std::int64_t first_env);
  bool run_epoch(BoundLoop& bound, Random& random, const std::atomic<bool>& halt);
  void finish_epochs();

  const Model* model_;
  VariableStore* store_;
  Device* device_;
  Observer observer_;
  std::int64_t envs_;
  UpdateProgram program_;
  Plan plan_;
  ScheduleFeed schedules_;
  std::vector<Bootstrap> bootstraps_;
  std::vector<Port> seen_ports_, last_ports_, acted_ports_, sample_ports_;
  Port key_port_;
  std::vector<BoundLoop> loops_;
  bool has_minibatches_ = false;

  MetricMeans metrics_;
  std::vector<float> errors_;
  std::int64_t steps_ = 0;
  std::int64_t updates_ = 0;
};

}  // namespace troupe
