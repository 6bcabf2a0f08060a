#include "learner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace troupe {
namespace {

// The names of what a checkpoint holds beside variables and slots; docs/run-folder.md lists them.
constexpr const char* kCounters = "state/counters";
constexpr const char* kEpisodes = "state/episodes";
constexpr const char* kEarlierCounters = "state/earlier_counters";
constexpr const char* kEarlier = "state/earlier/";
constexpr const char* kTargetSuffix = "/target";
std::string actor_name(std::size_t actor) { return fmt::format("state/actor/{}", actor); }

}  // namespace

Learner::Learner(ExperimentPtr experiment, std::unique_ptr<Device> device,
                 const LearnerStart& start)
    : experiment_(std::move(experiment)),
      model_(&experiment_->model),
      direction_(*experiment_),
      normalizer_(model_->normalized, model_->env),
      device_(std::move(device)),
      store_(*device_, model_->layout),
      average_(experiment_->averaging
                   ? std::make_unique<WeightAverage>(*experiment_->averaging, *model_->ops,
                                                     model_->layout, store_)
                   : nullptr),
      rounds_(make_rounds(*experiment_, store_, average_.get())),
      actor_states_(experiment_->actors.count),
      tallies_(experiment_->actors.count),
      metrics_(model_->metrics.size()),
      began_untrained_(start.resume == nullptr && start.weights == nullptr) {
  SnapshotPtr earlier;
  if (start.resume != nullptr) {
    earlier = model_->directed() != nullptr ? resume(with_added_tasks(*start.resume))
                                            : resume(*start.resume);
    if (start.forgets_metrics) recent_.forget_metrics(played_spec().metrics.size());
    if (start.forgets_episodes) recent_ = {};
    begin_task_if_due();  // one that the resume has added or moved
    for (std::size_t i = 0; i < actor_states_.size() && !start.new_episodes; ++i) {
      actor_states_[i] = require_tensor(*start.resume, actor_name(i), {DType::u8, {-1}}).bytes;
    }
  } else {
    store_.initialize(experiment_->random(Stream::weights));
    if (start.weights != nullptr) take_weights(*start.weights);
  }
  credits_ = std::make_unique<Credits>(experiment_->actors, take_snapshot(), earlier,
                                       [this](Delivery& delivery) { direction_.assign(delivery); });
}

Learner::~Learner() {
  try {
    device_->synchronize();       // a round that was not ended still uses the members
  } catch (const DeviceError&) {  // and then nothing runs any more
  }
}

void Learner::take_weights(const NamedTensors& checkpoint) {
  for (const Variable& variable : model_->layout.variables()) {
    if (!variable.trainable) continue;
    store_.write(Layout::kWeights,
                 require_tensor(checkpoint, variable.name, variable.type()).as<float>(),
                 variable.offset);
  }
  store_.reset_targets();
  // The weights mean nothing without the statistics of the observations that they learned from.
  normalizer_.load(checkpoint);
  write_statistics();
}

NamedTensors Learner::with_added_tasks(NamedTensors checkpoint) {
  store_.initialize(experiment_->random(Stream::weights));
  checkpoint.merge(store_.export_tensors());
  return checkpoint;
}

SnapshotPtr Learner::resume(const NamedTensors& checkpoint) {
  direction_.load(checkpoint);
  direction_.dismiss_from(experiment_->actors.count);
  follow_task();
  take_weights(checkpoint);
  store_.import_variables(checkpoint);
  store_.import_slots(checkpoint,
                      [](const Slot& slot) { return slot.kind != WeightAverage::kSlot; });
  const auto counts = require_tensor(checkpoint, kCounters, {DType::i64, {5}}).as<std::int64_t>();
  counters_ = {counts[0], counts[1], counts[2], counts[3], counts[4]};
  if (average_ && counters_.steps >= experiment_->averaging.value().start_step)
    average_->load(checkpoint);
  const HostTensor& episodes = require_tensor(checkpoint, kEpisodes, {DType::f64, {-1, -1}});
  if (episodes.type.shape[1] < 2) throw Error(fmt::format("{} is too narrow", kEpisodes));
  recent_ = RecentEpisodes::from_tensor(episodes);
  if (episodes.type.shape[1] != 2 + std::ssize(played_spec().metrics))
    recent_.forget_metrics(played_spec().metrics.size());

  if (!checkpoint.contains(kEarlierCounters)) return nullptr;
  const auto marks =
      require_tensor(checkpoint, kEarlierCounters, {DType::i64, {2}}).as<std::int64_t>();
  const auto read = [&](const std::vector<const Variable*>& variables, const std::string& suffix) {
    std::vector<float> values(model_->layout.size());
    for (const Variable* variable : variables) {
      const HostTensor& saved =
          require_tensor(checkpoint, kEarlier + variable->name + suffix, variable->type());
      std::ranges::copy(saved.as<float>(), &values[variable->offset]);
    }
    return std::make_shared<Snapshot>(marks[0], marks[1], std::move(values));
  };
  std::vector<const Variable*> all;
  for (const Variable& variable : model_->layout.variables()) all.push_back(&variable);
  std::shared_ptr<Snapshot> earlier = read(all, "");
  const std::vector<const Variable*> with_targets = model_->layout.variables_with(Layout::kTarget);
  if (experiment_->actors.send_gradients && !with_targets.empty()) {
    // A run that sent rollouts until now kept none, and the weights are the nearest thing.
    const bool kept = checkpoint.contains(kEarlier + with_targets[0]->name + kTargetSuffix);
    earlier->targets = read(with_targets, kept ? kTargetSuffix : "");
  }
  return earlier;
}

NamedTensors Learner::checkpoint() {
  NamedTensors tensors = store_.export_tensors();
  const auto add = [&](const std::string& name, TensorType type, const void* data) {
    HostTensor& tensor = tensors[name] = HostTensor(std::move(type));
    if (!tensor.bytes.empty()) std::memcpy(tensor.bytes.data(), data, tensor.bytes.size());
  };
  static_assert(sizeof counters_ == 5 * sizeof(std::int64_t));
  add(kCounters, {DType::i64, {5}}, &counters_);
  if (average_) average_->save(tensors);
  tensors[kEpisodes] = recent_.to_tensor(played_spec().metrics.size());
  direction_.save(tensors);
  normalizer_.save(tensors);
  for (std::size_t actor = 0; actor < actor_states_.size(); ++actor) {
    tensors[actor_name(actor)] = tensor_of(DType::u8, actor_states_[actor]);
  }
  if (experiment_->actors.sync == Sync::pipelined) {
    const Snapshot& earlier = *credits_->oldest();
    const std::array marks{earlier.version, earlier.steps};
    add(kEarlierCounters, {DType::i64, {2}}, marks.data());
    for (const Variable& variable : model_->layout.variables()) {
      add(kEarlier + variable.name, variable.type(), &earlier.weights()[variable.offset]);
    }
    for (const Variable* variable : model_->layout.variables_with(Layout::kTarget)) {
      if (!earlier.targets) break;
      add(kEarlier + variable->name + kTargetSuffix, variable->type(),
          &earlier.targets->weights()[variable->offset]);
    }
  }
  if (replay() != nullptr) tensors[kReplayState] = tensor_of(DType::u8, replay()->state());
  return tensors;
}

std::vector<float> Learner::gradient() {
  std::vector<float> values(model_->layout.size());
  store_.read(Layout::kGradients, values);
  return values;
}

std::int64_t Learner::longest_episode_in(const NamedTensors& checkpoint) {
  const HostTensor& saved = require_tensor(checkpoint, kEpisodes, {DType::f64, {-1, -1}});
  if (saved.type.shape[1] < 2) return 0;
  const RecentEpisodes recent = RecentEpisodes::from_tensor(saved);
  std::int64_t longest = 0;
  for (const Episode& episode : recent.all()) longest = std::max(longest, episode.length);
  return longest;
}

WorkerIds Learner::admit(const WorkerInfo& info) {
  experiment_->require_room(credits_->members() + info.actors);
  return roster_.add(info, credits_->join(info.actors));
}

void Learner::dismiss(std::int64_t worker) {
  const std::vector<int> actors = roster_.remove(worker);
  for (const int actor : actors) direction_.dismiss(actor);
  credits_->leave(actors);
}

void Learner::receive(DeliveryPtr delivery) {
  out_of_data_ |= delivery->out_of_data;
  if (out_of_data_ || credits_->receive(delivery, delivery->role.task == direction_.task())) return;
  ++counters_.dropped_rollouts;
  count(*delivery, true);
  credits_->recycle(std::move(delivery));
}

bool Learner::begin_round(const std::atomic<bool>& halt) {
  const std::span<const DeliveryPtr> batch = credits_->batch();
  if (batch.empty()) return false;
  round_began_ = Stopwatch::Clock::now();
  if (average_) average_->begin_round(counters_.updates);
  const std::int64_t steps = std::ssize(batch) * experiment_->rollout_rows();
  const RunPosition moment{counters_.steps, counters_.steps + steps, counters_.rounds};
  batch_moments_.clear();
  for (const DeliveryPtr& delivery : batch) batch_moments_.emplace_back(delivery->moments);
  // Replay stores a batch only after the round, and a gradient has been found already.
  if (replay() == nullptr && !experiment_->actors.send_gradients)
    normalizer_.write_ahead(batch_moments_, store_, model_->layout);
  in_round_ = rounds_->begin(batch, moment,
                             experiment_->random(Stream::learning).fork(counters_.rounds), halt);
  if (!in_round_) write_statistics();
  return in_round_;
}

void Learner::end_round() {
  in_round_ = false;

  if (std::exchange(interval_ended_, false)) {
    metrics_.clear();
    at_bounds_.clear();
    lag_ = {};
  }
  counters_.updates += rounds_->end(credits_->batch(), metrics_);
  if (average_) average_->end_round();
  for (const DeliveryPtr& delivery : credits_->batch()) {
    const std::int64_t lag = counters_.rounds - delivery->version;
    lag_ = {lag_.total + lag, lag_.count + 1, std::max(lag_.most, lag)};
    metrics_.add(delivery->metrics);
    if (model_->env.has_bounded_actions() && delivery->rollout.steps > 0)
      at_bounds_.add(0, delivery->rollout.share_at_bounds());
    count(*delivery, false);
  }
  write_statistics();
  const bool task_ends = begin_task_if_due();

  ++counters_.rounds;
  credits_->publish(take_snapshot(), task_ends);
  spent_.learner += Stopwatch::since(round_began_);
}

void Learner::count(Delivery& delivery, bool dropped) {
  const std::int64_t steps = experiment_->rollout_rows(), lag = counters_.rounds - delivery.version;
  counters_.steps += steps;
  if (delivery.worker) {
    roster_.count(*delivery.worker, steps, lag, dropped);
  } else {
    ActorTally& tally = tallies_[delivery.actor];
    tally.steps += steps;
    tally.lag = lag;
    tally.busy_seconds +=
        delivery.spent.environment + delivery.spent.acting + delivery.spent.gradients;
    actor_states_[delivery.actor].swap(delivery.actor_state);
  }
  spent_.add(delivery.spent);
  counters_.episodes += std::ssize(delivery.episodes);
  if (delivery.role.task != direction_.task()) return;
  if (direction_.played_task() != direction_.task()) recent_ = {};
  direction_.hear(delivery);
  for (const Episode& episode : delivery.episodes) recent_.add(episode);
  normalizer_.add(delivery.moments);
}

bool Learner::begin_task_if_due() {
  if (!direction_.is_next_task_due(counters_.steps)) return false;
  direction_.begin_next_task(store_);
  follow_task();
  if (average_ && model_->directed() != nullptr) average_->restart();
  return true;
}

void Learner::follow_task() {
  if (model_->directed() == nullptr) return;
  device_->synchronize();  // it may still be reading the statistics
  normalizer_ = {experiment_->model_in({direction_.task()}).normalized, model_->env};
}

std::optional<std::string> Learner::met_stop() const {
  const StopSettings& stop = experiment_->stop;
  const bool in_last_task = direction_.played_task() + 1 == experiment_->tasks();
  if (stop.mean_return && in_last_task && recent_.settled_mean_return() >= stop.mean_return)
    return "mean_return";
  if (stop.steps && counters_.steps >= *stop.steps) return "steps";
  if (out_of_data_) return "epochs";
  if (stop.rate_is_zero && counters_.steps >= *stop.rate_is_zero) return "learning_rate";
  return std::nullopt;
}

Progress Learner::progress() const {
  NamedValues learning = metrics_.named(model_->metrics);
  std::ranges::move(at_bounds_.named({"actions/at_bounds"}), std::back_inserter(learning));
  std::ranges::move(direction_.metrics(), std::back_inserter(learning));
  return {.steps = counters_.steps,
          .updates = counters_.updates,
          .episodes = counters_.episodes,
          .dropped_rollouts = counters_.dropped_rollouts,
          .task = experiment_->next_tasks.empty() ? std::nullopt
                                                  : std::optional(direction_.played_task()),
          .recent = summarize(recent_.all(), played_spec()),
          .mean_lag = static_cast<double>(lag_.total) /
                      static_cast<double>(std::max<std::int64_t>(lag_.count, 1)),
          .max_lag = lag_.most,
          .learning = std::move(learning),
          .actors = tallies_,
          .workers = roster_.tallies(),
          .earlier_workers = roster_.earlier()};
}

}  // namespace troupe
