// Learning from replay: rollouts go into a buffer, and each update takes a sample of that.
#include <fmt/core.h>

#include <algorithm>

#include <deque>
#include "learner_hook.h"
#include "learning_kind.h"

namespace troupe {
namespace {

/// In a checkpoint, it holds all of the buffer but its records.
constexpr const char* kReplayTensor = "state/replay";

/// Priorities change after so many updates, and at the end of a round. Only then need the host
/// wait.
constexpr std::int64_t kUpdatesBetweenPriorities = 32;

ReplayBuffer::Sequences sequences_of(const Model& model) {
  return {model.memories, model.drawn_steps()};
}

/// The host's memory for samples. If a device reads one late, the next is drawn into a second.
class SampleTables {
 public:
  struct Entry {
    Table table;
    Mirrors mirrors;
  };

  SampleTables(const Columns& columns, std::int64_t rows, Device& device) {
    const auto add = [&] {
      Entry& entry = entries_.emplace_back(Entry{make_table(columns, rows)});
      for (HostTensor& column : entry.table)
        entry.mirrors.columns.push_back(device.mirror(column.bytes));
      return std::ranges::any_of(entry.mirrors.columns,
                                 [](const auto& one) { return one != nullptr; });
    };
    if (add()) add();
  }

  Entry& next() {
    Entry& entry = entries_[taken_++ % entries_.size()];
    for (const std::unique_ptr<Mirror>& mirror : entry.mirrors.columns) {
      if (mirror) mirror->wait();
    }
    return entry;
  }

 private:
  std::deque<Entry> entries_;
  std::size_t taken_ = 0;
};

/// A round makes the updates that its steps have earned, and only then stores them. Credits hold
/// the actors back meanwhile, so the ratio is kept whichever side is faster. Several learners each
/// keep the whole buffer and draw the same batch, of which each takes its own rows.
class ReplayUpdater final : public Updater {
 public:
  explicit ReplayUpdater(const UpdaterSetup& setup)
      : experiment_(setup.experiment),
        settings_(setup.experiment.model.traits.replay.value()),
        envs_each_(setup.experiment.actors.streams_each()),
        first_row_(setup.experiment.actors.learners.rank * setup.experiment.update_envs()),
        warmup_(std::max(settings_.warmup_steps, setup.experiment.round_steps())),
        runner_(setup.experiment.model, setup.store, setup.experiment.update_envs(),
                UpdatePart::whole),
        replay_(setup.experiment.model.env, settings_, setup.experiment.model.traits.gamma,
                setup.experiment.actors.of_all_learners() * envs_each_,
                sequences_of(setup.experiment.model)),
        samples_(ReplayBuffer::sample_columns(setup.experiment.model.env,
                                              setup.experiment.model.memories),
                 setup.experiment.update_envs(), setup.store.device()),
        errors_(settings_.prioritized ? kUpdatesBetweenPriorities * settings_.batch_size : 0) {
    runner_.observe_updates(setup.after_updates);
  }

  bool begin(const Round& round) override {
    Random random = round.random;
    const std::int64_t first = earned_by(round.position.steps);
    // A buffer that was lost in a resume warms up again.
    const bool warm = first == 0 || replay_.size() >= std::min(warmup_, settings_.buffer_size);
    updates_ = warm && replay_.size() > 0 ? earned_by(round.position.steps_after) - first : 0;
    if (updates_ > 0 && experiment_.model.hindsight) judge_by_task(round.batch.front()->role.task);
    for (std::int64_t update = first; update < first + updates_; ++update) {
      const RunPosition position{step_of(update), step_of(update + 1), update};
      const std::span<float> errors = load_sample(position.steps, random);
      if (runner_.begin(position, Random(random.bits()), round.halt, updates_ > 1, errors))
        continue;
      drawn_.clear();
      replay_.restore_priorities();
      return false;
    }
    return true;
  }

  std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) override {
    runner_.end();
    set_priorities();
    if (updates_ > 0) metrics.add(runner_.metrics());
    for (const DeliveryPtr& delivery : batch)
      replay_.add(delivery->rollout(), delivery->actor * envs_each_);
    return updates_;
  }

  void remember(const Rollout& rollout) override { replay_.add(rollout, 0); }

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
  void judge_by_task(std::int64_t task) {
    if (std::exchange(judged_task_, task) != task)
      hindsight_.emplace(experiment_.model.hindsight.value(), experiment_.env_of(task),
                         settings_.n_step);
  }

  /// Gives the place for the sample's errors, which is empty without priorities.
  std::span<float> load_sample(std::int64_t steps, Random& random) {
    if (settings_.prioritized && drawn_.size() == errors_.size()) {
      runner_.wait();
      set_priorities();
    }
    auto& [table, mirrors] = samples_.next();
    const std::span<const std::int64_t> drawn = replay_.sample(steps, random, table, first_row_);
    if (hindsight_)
      hindsight_->relabel(replay_, drawn.subspan(first_row_, table[0].type.shape[0]), first_row_,
                          Random(random.bits()), table);
    runner_.loader().load_sample(table, mirrors);
    if (!settings_.prioritized) return {};
    drawn_.insert(drawn_.end(), drawn.begin(), drawn.end());
    return std::span(errors_).first(drawn_.size()).last(drawn.size());
  }

  void set_priorities() {
    replay_.set_priorities(drawn_, std::span(errors_).first(drawn_.size()));
    drawn_.clear();
  }

  /// Rounds down with a tolerance, so that an inexact ratio such as 0.1 loses no update.
  static std::int64_t round_down(double value) { return static_cast<std::int64_t>(value + 1e-6); }

  std::int64_t earned_by(std::int64_t steps) const {
    return round_down(static_cast<double>(std::max<std::int64_t>(steps - warmup_, 0)) *
                      settings_.updates_per_step);
  }
  std::int64_t step_of(std::int64_t update) const {
    return warmup_ + round_down(static_cast<double>(update) / settings_.updates_per_step);
  }

  const Experiment& experiment_;
  ReplaySettings settings_;
  std::int64_t envs_each_, first_row_;
  std::int64_t warmup_;
  UpdateRunner runner_;
  ReplayBuffer replay_;
  SampleTables samples_;
  std::optional<Hindsight> hindsight_;
  std::int64_t judged_task_ = -1;
  std::vector<std::int64_t> drawn_;  ///< The records whose errors are awaited.
  std::vector<float> errors_;
  std::int64_t updates_ = 0;
};

class FromReplay final : public LearningKind {
  std::unique_ptr<Updater> make_updater(const UpdaterSetup& setup) const override {
    return std::make_unique<ReplayUpdater>(setup);
  }
  void add_hook(LearnerState& state, LearnerHooks& hooks) const override {
    if (state.experiment.demonstrations) hooks.push_back(make_demonstrations(state));
  }
  bool learns_from_new_rollouts() const override { return false; }
  bool learns_from_stale_rollouts() const override { return true; }
  bool shares_rollouts() const override { return true; }

  std::string describe_batch(const Experiment& experiment) const override {
    return fmt::format("{} transitions from replay", experiment.update_envs());
  }

  MemoryUse memory(const Experiment& experiment, const ActorSettings& actors) const override {
    MemoryUse use = LearningKind::memory(experiment, actors);
    use.learner += ReplayBuffer::memory_needed(
        experiment.model.env, experiment.model.traits.replay.value(), experiment.model.memories);
    return use;
  }

  /// Removes the warm-up, shrinks the buffer, and makes one update in each round.
  void shorten(Experiment& experiment, std::int64_t updates) const override {
    Model& model = experiment.model;
    ReplaySettings& replay = model.traits.replay.value();
    const std::int64_t steps_each =
        (updates + 2) * model.traits.rollout_steps + replay.n_step + model.env.frame_stack;
    replay.buffer_size =
        std::min(replay.buffer_size, 2 * steps_each * experiment.actors.streams_each());
    experiment.demonstrations.reset();
    replay.warmup_steps = 0;
    replay.updates_per_step =
        experiment.actors.players / static_cast<double>(experiment.round_steps());
  }

  std::shared_ptr<void> load_test_batch(
      const Model& model, UpdateRunner& runner, std::int64_t envs,
      const std::function<Rollout&(std::int64_t envs)>& make_rollout) const override {
    const Rollout& rollout = make_rollout(8);
    const ReplaySettings settings{.buffer_size = 2 * rollout.envs * rollout.steps,
                                  .batch_size = envs,
                                  .n_step = model.traits.replay.value().n_step};
    ReplayBuffer replay(model.env, settings, model.traits.gamma, rollout.envs, sequences_of(model));
    replay.add(rollout, 0);
    Random random(1);
    const auto sample = std::make_shared<Table>(
        make_table(ReplayBuffer::sample_columns(model.env, model.memories), envs));
    replay.sample(0, random, *sample);
    runner.loader().load_sample(*sample);
    return sample;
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
