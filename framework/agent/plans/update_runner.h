#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "batch_loader.h"
#include "schedule_inputs.h"
#include "statistics.h"

namespace troupe {

/// Runs an agent's update on the variables of a store. It gives the device a whole series of
/// batches without waiting for it.
class UpdateRunner {
 public:
  /// `envs` is as for `trace_update`. The model and the store must outlive the runner.
  UpdateRunner(const Model& model, VariableStore& store, std::int64_t envs, UpdatePart part);
  UpdateRunner(const Model& model, VariableStore& store, std::int64_t envs, UpdateProgram program);

  /// An observer is called after updates have been queued on the device, with their number and the
  /// run's step.
  using Observer = std::function<void(std::int64_t updates, std::int64_t steps)>;
  void observe_updates(Observer observer) { observer_ = std::move(observer); }

  Device& device() const { return *device_; }
  BatchLoader& loader() { return loader_; }

  /// Starts to learn from the batch that is loaded; the device may still be at work on return. A
  /// series lasts from one `end` to the next, and `more_follow` says that it has further batches.
  /// If `halt` is set while a series has several updates, or another learner stops, it undoes the
  /// series and returns false. `errors` gets what the agent gives to `prioritize`, on all learners.
  bool begin(const RunPosition& position, Random random, const std::atomic<bool>& halt,
             bool more_follow = false, std::span<float> errors = {});
  /// Waits for the updates so far. Throws `Error` if a loss or a gradient is not finite.
  void wait();
  void end() {
    in_series_ = false;
    wait();
  }

  // These describe the last series.
  /// The reported values, in the order of the model's metrics.
  const MetricMeans& metrics() const { return metrics_; }
  std::int64_t updates() const { return updates_; }

 private:
  bool goes_on(const std::atomic<bool>& halt) const;
  bool run_loops(const RunPosition& position, Random& random, const std::atomic<bool>& halt);
  bool run_loop(const UpdateProgram::Loop& loop, Random& random, const std::atomic<bool>& halt);
  /// Returns false if the stage's gate has ended the loop.
  bool run_stage(const UpdateProgram::Stage& stage, Random& random);
  std::string describe_divergence(const UpdateProgram::Stage& stage, std::size_t metric);
  void collect_reports();

  const Model* model_;
  VariableStore* store_;
  Device* device_;
  std::int64_t envs_;
  bool is_on_cpu_;
  Observer observer_;
  UpdateProgram program_;
  Plan plan_;
  BatchLoader loader_;
  ScheduleFeed schedules_;
  Port key_port_, draw_port_;

  bool in_series_ = false, can_undo_ = false;
  /// The stages that have been given to the device, and the values that it will report for them.
  std::vector<const UpdateProgram::Stage*> pending_;
  std::vector<float> reported_;
  MetricMeans metrics_;
  std::optional<std::string> divergence_;
  std::int64_t steps_ = 0;
  std::int64_t updates_ = 0;
};

}  // namespace troupe
