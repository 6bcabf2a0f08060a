// The policies of a game beside the main one. Each has its own variables, statistics and updater,
// on the learner's device, and learns from its own part of the deliveries.
#include <algorithm>

#include "learner_hook.h"

namespace troupe {
namespace {

constexpr const char* kRecords = "state/replay_records";

struct OtherPolicy {
  OtherPolicy(const Experiment& main, std::size_t index, Device& device)
      : prefix(prefix_of_policy(main, index)),
        experiment(main.of_policy(index)),
        state(experiment, device),
        metrics(experiment.model.metrics.size()) {
    state.actors.clear();
    if (!main.policies[index].is_frozen)
      updater = kind_of(experiment).make_updater({experiment, state.store});
  }

  std::string prefix;
  const Experiment& experiment;
  LearnerState state;
  std::unique_ptr<Updater> updater;  ///< Null if it is frozen.
  std::vector<DeliveryPtr> batch;
  MetricMeans metrics;  ///< Of its last round.
  SnapshotPtr earlier, newest;
};
using OtherPolicyList = std::deque<OtherPolicy>;

/// Without a rollout there is nothing to learn from, except in replay.
bool has_work(const Experiment& experiment, std::span<const DeliveryPtr> batch) {
  return !batch.empty() || !kind_of(experiment).learns_from_new_rollouts();
}

class GameUpdater final : public Updater {
 public:
  GameUpdater(std::unique_ptr<Updater> main, const Experiment& experiment, OtherPolicyList& others)
      : main_(std::move(main)), experiment_(experiment), others_(others) {}

  void send_ahead(Delivery& delivery) override { main_->send_ahead(delivery); }

  bool begin(const Round& round) override {
    const auto filled = [](const DeliveryPtr& delivery) { return delivery->is_filled; };
    batch_.clear();
    std::ranges::copy_if(round.batch, std::back_inserter(batch_), filled);
    if (has_work(experiment_, batch_) &&
        !main_->begin({batch_, round.position, round.random, round.halt}))
      return false;
    const std::atomic<bool> never(false);  // as the main policy's updates could not be undone
    for (std::size_t i = 0; i < others_.size(); ++i) {
      OtherPolicy& other = others_[i];
      other.batch.clear();
      if (!other.updater) continue;
      for (const DeliveryPtr& delivery : round.batch) {
        const DeliveryPtr& part = delivery->others.at(i);
        part->actor = delivery->actor;
        if (filled(part)) other.batch.push_back(part);
      }
      if (!has_work(other.experiment, other.batch)) continue;
      if (kind_of(other.experiment).learns_from_new_rollouts())
        other.state.statistics->write_ahead(other.batch);
      other.updater->begin({other.batch, round.position, round.random.fork(~i), never});
    }
    return true;
  }

  std::int64_t end(std::span<const DeliveryPtr> batch, MetricMeans& metrics) override {
    for (OtherPolicy& other : others_) {
      if (!other.updater || !has_work(other.experiment, other.batch)) continue;
      other.metrics.clear();
      other.state.counters.updates += other.updater->end(other.batch, other.metrics);
      for (const DeliveryPtr& part : other.batch) other.state.statistics->add(*part);
      other.state.statistics->write();
    }
    // With several learners, `batch` has theirs too, and all are filled.
    if (experiment_.group) return main_->end(batch, metrics);
    return has_work(experiment_, batch_) ? main_->end(batch_, metrics) : 0;
  }

  void save(NamedTensors& checkpoint) const override { main_->save(checkpoint); }
  std::optional<RecordLog> replay_log() const override { return main_->replay_log(); }

  /// Another policy's replay buffer is in the checkpoint itself.
  void restore(const NamedTensors& checkpoint, const SavedReplay& saved) override {
    main_->restore(checkpoint, saved);
    for (OtherPolicy& other : others_) {
      if (!other.updater) continue;
      const NamedTensors own = tensors_within(checkpoint, other.prefix);
      const auto load = [&](std::span<const std::byte> state, ReplayBuffer& replay) {
        const std::span<const std::byte> records =
            require_tensor(own, kRecords, {DType::u8, {-1}}).bytes;
        replay.restore(state, ReplayBuffer::records_of(state).first);
        const std::size_t size = replay.log().record_bytes();
        for (std::size_t at = 0; at + size <= records.size(); at += size)
          replay.restore_record(records.subspan(at, size));
        return std::optional<std::string>();
      };
      other.updater->restore(own, {load, saved.outdated_by, saved.notice});
    }
  }

 private:
  std::unique_ptr<Updater> main_;
  const Experiment& experiment_;
  OtherPolicyList& others_;
  std::vector<DeliveryPtr> batch_;
};

class OtherPolicies final : public LearnerHook {
 public:
  explicit OtherPolicies(LearnerState& main) : main_(main) {
    for (std::size_t i = 1; i < main.experiment.policies.size(); ++i)
      others_->emplace_back(main.experiment, i, main.store.device());
  }

  UpdaterFactory wrap(UpdaterFactory make) override {
    return [this, make](const Role& role) {
      return std::make_unique<GameUpdater>(make(role), main_.experiment, *others_);
    };
  }

  void initialize(const NamedTensors& given) override {
    std::uint64_t label = 0;
    for (OtherPolicy& other : *others_) {
      other.state.store.initialize(main_.experiment.random(Stream::weights).fork(~++label));
      const NamedTensors own = tensors_within(given, other.prefix);
      if (!own.empty()) other.state.take_weights(own);
    }
  }

  void complete(Snapshot& snapshot) override {
    snapshot.others.clear();
    for (OtherPolicy& other : *others_) {
      const bool is_earlier = snapshot.version < main_.counters.rounds && other.earlier;
      // A frozen policy keeps its first snapshot, which is then sent to a worker only once.
      if (!is_earlier && (other.updater || !other.newest)) {
        if (other.newest) other.earlier = other.newest;
        other.newest = other.state.store.snapshot(
            snapshot.version, other.updater ? snapshot.steps : kLastStep, false);
      }
      snapshot.others.push_back(is_earlier ? other.earlier : other.newest);
    }
  }

  void report(Progress& progress) const override {
    for (const OtherPolicy& other : *others_) {
      for (const auto& [name, value] : other.metrics.named(other.experiment.model.metrics))
        progress.learning.emplace_back(other.prefix + name, value);
    }
  }

  void save(NamedTensors& checkpoint) const override {
    for (OtherPolicy& other : *others_) {
      NamedTensors own = other.state.save();
      if (other.updater) save_learning(other, own);
      for (auto& [name, tensor] : own) checkpoint[other.prefix + name] = std::move(tensor);
    }
  }

  void load(NamedTensors& checkpoint) override {
    for (OtherPolicy& other : *others_) {
      const NamedTensors own = tensors_within(checkpoint, other.prefix);
      other.state.counters = counters_in(own);
      other.state.load(own);
      other.earlier = load_earlier_snapshot(own, other.experiment.model.layout, false);
    }
  }

 private:
  /// Schedules, such as those of exploration, have their last values there.
  static constexpr std::int64_t kLastStep = std::numeric_limits<std::int64_t>::max();

  static void save_learning(const OtherPolicy& other, NamedTensors& own) {
    if (other.experiment.actors.sync == Sync::pipelined)
      save_earlier_snapshot(own, other.experiment.model.layout,
                            other.earlier ? *other.earlier : *other.newest);
    other.updater->save(own);
    const std::optional<RecordLog> log = other.updater->replay_log();
    if (!log) return;
    std::vector<std::byte> records;
    for (std::int64_t number = log->begin(); number < log->end(); ++number)
      records.insert(records.end(), (*log)[number], (*log)[number] + log->record_bytes());
    own[kRecords] = tensor_of(DType::u8, records);
  }

  LearnerState& main_;
  /// Behind a pointer, since saving downloads from their stores.
  std::unique_ptr<OtherPolicyList> others_ = std::make_unique<OtherPolicyList>();
};

}  // namespace

std::unique_ptr<LearnerHook> make_other_policies(LearnerState& state) {
  return std::make_unique<OtherPolicies>(state);
}

}  // namespace troupe
