// Learning from rollouts: the rollouts of a round, side by side, are the batch.
#include <fmt/core.h>
#include "learning_kind.h"

namespace troupe {
namespace {

class RolloutUpdater final : public DirectUpdater {
 public:
  explicit RolloutUpdater(const UpdaterSetup& setup) : DirectUpdater(setup, UpdatePart::whole) {}

  void send_ahead(Delivery& delivery) override {
    if (auto* rollout = std::get_if<Rollout>(&delivery.payload);
        rollout != nullptr && delivery.is_filled)
      rollout->send_ahead(setup_.store.device());
  }

  bool begin(const Round& round) override {
    const std::int64_t each = setup_.experiment.actors.streams_each();
    UpdateRunner& runner = runner_for(round.batch[0]->role, std::ssize(round.batch) * each);
    std::int64_t first_env = 0;
    for (const DeliveryPtr& delivery : round.batch) {
      const auto* resident = std::get_if<DeviceRollout>(&delivery->payload);
      resident != nullptr ? runner.loader().load(*resident, first_env)
                          : runner.loader().load(delivery->rollout(), first_env);
      first_env += each;
    }
    return runner.begin(round.position, round.random, round.halt);
  }
};

}  // namespace

std::unique_ptr<Collector> LearningKind::make_collector(const CollectorSetup& setup) const {
  return collect_rollouts(setup);
}

std::unique_ptr<Updater> LearningKind::make_updater(const UpdaterSetup& setup) const {
  return std::make_unique<RolloutUpdater>(setup);
}

std::string LearningKind::describe_source(const Experiment& experiment) const {
  const ActorSettings& actors = experiment.actors;
  if (actors.count == 0) return "with the actors of workers alone; waiting for one";
  return fmt::format("{} x {} environments", actors.count, actors.envs_each);
}

std::string LearningKind::describe_batch(const Experiment& experiment) const {
  return fmt::format("{} steps x {} {}", experiment.model.traits.rollout_steps,
                     experiment.update_envs(),
                     experiment.game() != nullptr ? "players" : "environments");
}

MemoryUse LearningKind::memory(const Experiment& experiment, const ActorSettings& actors) const {
  const int runners = actors.own_variants ? actors.count : 1;
  return {.learner = runners * update_bytes(experiment.model, experiment.update_envs(actors),
                                            UpdatePart::whole),
          .each_delivery = rollout_bytes(experiment)};
}

std::shared_ptr<void> LearningKind::load_test_batch(
    const Model& /*model*/, UpdateRunner& runner, std::int64_t envs,
    const std::function<Rollout&(std::int64_t envs)>& make_rollout) const {
  Rollout& rollout = make_rollout(envs);
  rollout.send_ahead(runner.device());
  runner.loader().load(rollout, 0);
  return nullptr;
}

std::unique_ptr<RunningStatistics> LearningKind::make_statistics(const UpdaterSetup& setup) const {
  return statistics_on_host(setup.experiment.model_in(setup.role), setup.store);
}

const LearningKind& from_rollouts() {
  static const LearningKind kind;
  return kind;
}

double update_bytes(const Model& model, std::int64_t envs, UpdatePart part) {
  const Lowered lowered = trace_update(model, envs, part, Packing::tight).lowered;
  return static_cast<double>(lowered.arena_bytes + lowered.region_bytes);
}

double step_bytes(const Model& model) {
  return static_cast<double>(row_bytes(model.seen) + row_bytes(model.acted()));
}

double rollout_bytes(const Experiment& experiment) {
  constexpr std::int64_t kExtraSteps = 2;  // the observations after the last step, and final ones
  const std::int64_t steps = experiment.model.traits.rollout_steps + kExtraSteps;
  return step_bytes(experiment.model) *
         static_cast<double>(steps * experiment.actors.streams_each());
}

}  // namespace troupe
