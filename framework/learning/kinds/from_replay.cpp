// Learning from replay: rollouts go into a buffer, and each update takes a sample of that.
#include <fmt/core.h>

#include <algorithm>

#include "learning_kind.h"

namespace troupe {
namespace {

/// In a checkpoint, it holds all of the buffer but its records.
constexpr const char* kReplayTensor = "state/replay";

/// A round makes the updates that its steps have earned, and only then stores them. Credits hold
/// the actors back meanwhile, so the ratio is kept whichever side is faster.
class ReplayUpdater final : public Updater {
 public:
  explicit ReplayUpdater(const UpdaterSetup& setup)
      : store_(&setup.store),
        settings_(setup.experiment.model.traits.replay.value()),
        envs_each_(setup.experiment.actors.envs_each),
        warmup_(std::max(settings_.warmup_steps, setup.experiment.round_steps())),
        runner_(setup.experiment.model, setup.store, settings_.batch_size, UpdatePart::whole),
        replay_(setup.experiment.model.env, settings_, setup.experiment.model.traits.gamma,
                setup.experiment.actors.count * envs_each_),
        metrics_(setup.experiment.model.metrics.size()) {
    runner_.observe_updates(setup.after_updates);
  }

  bool begin(const Round& round) override {
    Random random = round.random;
    metrics_.clear();
    const std::int64_t first = earned_by(round.position.steps);
    // A buffer that was lost in a resume warms up again.
    const bool warm = first == 0 || replay_.size() >= std::min(warmup_, settings_.buffer_size);
    updates_ = warm && replay_.size() > 0 ? earned_by(round.position.steps_after) - first : 0;
    if (updates_ > 1) store_->back_up();
    for (std::int64_t update = first; update < first + updates_; ++update) {
      if (update > first && round.halt.load(std::memory_order_relaxed)) {
        store_->roll_back();
        replay_.restore_priorities();
        return false;
      }
      const RunPosition position{step_of(update), step_of(update + 1), update};
      runner_.load_sample(replay_.sample(position.steps, random));
      runner_.begin(position, Random(random.bits()), round.halt);
      runner_.end();
      replay_.set_priorities(runner_.errors());
      metrics_.add(runner_.metrics());
    }
    return true;
  }

  std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) override {
    for (const DeliveryPtr& delivery : batch)
      replay_.add(delivery->rollout(), delivery->actor * envs_each_);
    metrics.add(metrics_);
    return updates_;
  }

  void save(NamedTensors& checkpoint) const override {
    checkpoint[kReplayTensor] = tensor_of(DType::u8, replay_.state());
  }
  std::optional<RecordLog> replay_log() const override { return replay_.log(); }

  void restore(const NamedTensors& checkpoint, const SavedReplay& saved) override {
    const std::vector<std::byte>& state =
        require_tensor(checkpoint, kReplayTensor, {DType::u8, {-1}}).bytes;
    if (saved.outdated_by) {
      replay_.restore(state, ReplayBuffer::records_of(state).second);
      saved.notice(*saved.outdated_by +
                   " changed, so replay drops the steps from before, and warms up again");
    } else if (const auto loss = saved.load(state, replay_)) {
      saved.notice(fmt::format(
          "warning: {}; replay goes on with the {} steps after that, and warms up again "
          "if they are too few",
          *loss, replay_.size()));
    }
  }

 private:
  /// Rounds down with a tolerance, so that an inexact ratio such as 0.1 loses no update.
  static std::int64_t round_down(double value) { return static_cast<std::int64_t>(value + 1e-6); }

  std::int64_t earned_by(std::int64_t steps) const {
    return round_down(static_cast<double>(std::max<std::int64_t>(steps - warmup_, 0)) *
                      settings_.updates_per_step);
  }
  std::int64_t step_of(std::int64_t update) const {
    return warmup_ + round_down(static_cast<double>(update) / settings_.updates_per_step);
  }

  VariableStore* store_;
  ReplaySettings settings_;
  std::int64_t envs_each_;
  std::int64_t warmup_;
  UpdateRunner runner_;
  ReplayBuffer replay_;
  MetricMeans metrics_;
  std::int64_t updates_ = 0;
};

class FromReplay final : public LearningKind {
  std::unique_ptr<Updater> make_updater(const UpdaterSetup& setup) const override {
    return std::make_unique<ReplayUpdater>(setup);
  }
  bool learns_from_new_rollouts() const override { return false; }
  bool learns_from_stale_rollouts() const override { return true; }

  std::string describe_batch(const Experiment& experiment) const override {
    return fmt::format("{} transitions from replay", experiment.update_envs());
  }

  MemoryUse memory(const Experiment& experiment, const ActorSettings& actors) const override {
    MemoryUse use = LearningKind::memory(experiment, actors);
    use.learner +=
        ReplayBuffer::memory_needed(experiment.model.env, experiment.model.traits.replay.value());
    return use;
  }

  /// Removes the warm-up, shrinks the buffer, and makes one update in each round.
  void shorten(Experiment& experiment, std::int64_t updates) const override {
    Model& model = experiment.model;
    ReplaySettings& replay = model.traits.replay.value();
    const std::int64_t steps_each =
        (updates + 2) * model.traits.rollout_steps + replay.n_step + model.env.frame_stack;
    replay.buffer_size = std::min(replay.buffer_size, 2 * steps_each * experiment.actors.envs_each);
    replay.warmup_steps = 0;
    replay.updates_per_step = 1 / static_cast<double>(experiment.round_steps());
  }

  std::shared_ptr<void> load_test_batch(
      const Model& model, UpdateRunner& runner, std::int64_t envs,
      const std::function<Rollout&(std::int64_t envs)>& make_rollout) const override {
    const Rollout& rollout = make_rollout(8);
    const ReplaySettings settings{.buffer_size = 2 * rollout.envs * rollout.steps,
                                  .batch_size = envs,
                                  .n_step = model.traits.replay.value().n_step};
    const auto replay =
        std::make_shared<ReplayBuffer>(model.env, settings, model.traits.gamma, rollout.envs);
    replay->add(rollout, 0);
    Random random(1);
    runner.load_sample(replay->sample(0, random));
    return replay;
  }

  void require_room(const Experiment& experiment, int actors) const override {
    const std::int64_t least = least_replay_size(experiment, actors);
    if (experiment.model.traits.replay.value().buffer_size < least)
      throw Error(fmt::format("agent.buffer_size would have to be {}", least));
  }
  bool batch_grows(const ActorSettings& /*actors*/) const override { return false; }
};

}  // namespace

const LearningKind& from_replay() {
  static const FromReplay kind;
  return kind;
}

}  // namespace troupe
