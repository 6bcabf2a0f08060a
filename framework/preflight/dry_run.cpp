#include "dry_run.h"

#include <algorithm>
#include <future>
#include <map>

#include "learner.h"

namespace troupe {
namespace {

constexpr std::int64_t kLeastBatches = 3;

/// Enough for every part of the update to fall due, such as a policy that learns with a delay.
std::int64_t batches_needed(const Experiment& experiment) {
  const UpdateProgram update =
      trace_update(experiment.model, experiment.update_envs(), UpdatePart::whole, Packing::tight);
  std::int64_t batches = kLeastBatches;
  for (const UpdateProgram::Loop& loop : update.loops) {
    if (loop.stages.front().updates > 0) batches = std::max(batches, loop.every_batches);
  }
  return batches;
}

/// With one actor in lockstep, which sends its rollouts.
ExperimentPtr cut_down(const Experiment& whole, std::int64_t batches) {
  const auto experiment = std::make_shared<Experiment>(whole);
  experiment->actors = {.envs_each = whole.actors.envs_each,
                        .players = whole.actors.players,

                        .own_variants = whole.actors.own_variants,
                        .device = whole.actors.device};
  experiment->next_tasks.clear();
  experiment->averaging.reset();
  kind_of(*experiment).shorten(*experiment, batches);
  return experiment;
}

/// Sets `rang` after some seconds, unless it is destroyed first.
class Alarm {
 public:
  explicit Alarm(int seconds)
      : waiter_(std::async(std::launch::async, [this, seconds, ended = end_.get_future()] {
          rang = ended.wait_for(std::chrono::seconds(seconds)) == std::future_status::timeout;
        })) {}
  ~Alarm() { end_.set_value(); }

  std::atomic<bool> rang = false;

 private:
  std::promise<void> end_;
  std::future<void> waiter_;
};

/// Returns false if `halt` interrupts it, or if recorded data has ended.
bool play_round(Collector& collector, Learner& learner, const std::atomic<bool>& halt) {
  for (const Credit& credit : std::exchange(learner.granted(), {})) {
    while (!collector.collect(credit, halt)) {
      if (halt) return false;
    }
    learner.receive(credit.delivery);
  }
  if (halt || !learner.begin_round(halt)) return false;
  learner.end_round();
  return true;
}

}  // namespace

DryRun try_training(const Experiment& experiment, const std::string& device,
                    const EnvHooks& hooks) {
  std::int64_t batches_left = batches_needed(experiment);
  const ExperimentPtr small = cut_down(experiment, batches_left);
  Learner learner(small, open_device(device, small->cuda));
  const std::unique_ptr<Collector> collector = collector_for({.experiment = small, .hooks = hooks});
  const Alarm alarm(DryRun::kMostSeconds);

  DryRun dry_run;
  std::map<std::string, bool> has_gradient;
  while (batches_left > 0) {
    if (!play_round(*collector, learner, alarm.rang)) return dry_run;
    const std::int64_t updates = learner.progress().updates;
    if (std::exchange(dry_run.updates, updates) < updates) --batches_left;
    std::vector<float> gradient(experiment.model.layout.size());
    learner.state().store.read(Layout::kGradients, gradient);
    for (const Variable& variable : experiment.model.layout.variables()) {
      if (!variable.trainable) continue;
      has_gradient[variable.name.substr(0, variable.name.find('/'))] |=
          std::any_of(gradient.data() + variable.offset, gradient.data() + variable.end,
                      [](float each) { return each != 0; });
    }
  }
  dry_run.finished = true;
  // A director leaves most of its network idle on purpose.
  if (experiment.actors.own_variants) return dry_run;
  for (const auto& [network, has] : has_gradient) {
    if (!has) dry_run.networks_without_gradient.push_back(network);
  }
  return dry_run;
}

}  // namespace troupe
