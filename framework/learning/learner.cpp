// One round of training, from the top of this file to the bottom.
//
// 1. The learner grants credits. Each lets one actor collect one rollout with a snapshot of the
//    weights; credits.h says who gets which. The actor's `Collector` does that, on its own thread.
// 2. `receive` takes the deliveries as they come back, until they make a batch.
// 3. `begin_round` has the `Updater` make its updates from that batch.
// 4. `end_round` waits for them, counts the steps and episodes, and publishes a new snapshot. That
//    grants the credits of the next round.
// 5. `met_stop` says whether there will be one.
//
// `LearnerLoop` calls these as messages arrive, and logs, saves and evaluates between rounds.
#include "learner.h"

#include <algorithm>

namespace troupe {

void Learner::receive(DeliveryPtr delivery) {
  if (const auto* end = std::get_if<Exhausted>(&delivery->payload)) exhausted_ = *end;
  const bool usable = kind_->learns_from_stale_rollouts() || !credits_->is_stale(*delivery);
  if (exhausted_ || credits_->receive(delivery, usable && is_wanted(*delivery))) return;
  // It came too late to be learned from, but its steps were taken all the same.
  ++state_.counters.dropped_rollouts;
  count(*delivery, true);
  credits_->recycle(std::move(delivery));
}

bool Learner::is_wanted(const Delivery& delivery) const {
  return std::ranges::all_of(hooks_, [&](const auto& hook) { return hook->wants(delivery); });
}

bool Learner::begin_round(const std::atomic<bool>& halt) {
  const std::span<const DeliveryPtr> batch = credits_->batch();
  if (batch.empty()) return false;
  round_began_ = Stopwatch::Clock::now();
  for (const auto& hook : hooks_) hook->before_round();

  if (kind_->learns_from_new_rollouts()) {
    batch_moments_.clear();
    for (const DeliveryPtr& delivery : batch) batch_moments_.emplace_back(delivery->report.moments);
    state_.normalizer.write_ahead(batch_moments_, state_.store, experiment_->model.layout);
  }

  const Counters& counters = state_.counters;
  const std::int64_t steps = std::ssize(batch) * experiment_->rollout_rows();
  in_round_ = updater_->begin({batch,
                               {counters.steps, counters.steps + steps, counters.rounds},
                               experiment_->random(Stream::learning).fork(counters.rounds),
                               halt});
  if (!in_round_) state_.write_statistics();  // which undoes `write_ahead`
  return in_round_;
}

void Learner::end_round() {
  in_round_ = false;
  state_.counters.updates += updater_->end(credits_->batch(), tally_.begin_counting_round());
  for (const DeliveryPtr& delivery : credits_->batch()) count(*delivery, false);
  state_.write_statistics();
  const bool forgets_snapshots = run_hooks_between_rounds();

  ++state_.counters.rounds;
  credits_->publish(take_snapshot(), forgets_snapshots);
  tally_.spent.learner += Stopwatch::since(round_began_);
}

void Learner::count(Delivery& delivery, bool dropped) {
  ActorReport& report = delivery.report;
  tally_.count(delivery, state_.counters.rounds - delivery.version, dropped);
  state_.counters.steps += experiment_->rollout_rows();
  state_.counters.episodes += std::ssize(report.episodes);
  if (!delivery.worker) state_.actors[delivery.actor].swap(report.state);

  if (!is_wanted(delivery)) return;
  for (const auto& hook : hooks_) hook->count(delivery);
  for (const Episode& episode : report.episodes) state_.episodes.add(episode);
  state_.normalizer.add(report.moments);
}

bool Learner::run_hooks_between_rounds() {
  bool forgets_snapshots = false;
  for (const auto& hook : hooks_) forgets_snapshots |= hook->between_rounds();
  return forgets_snapshots;
}

SnapshotPtr Learner::take_snapshot() {
  return state_.store.snapshot(state_.counters.rounds, state_.counters.steps,
                               kind_->actors_differentiate());
}

std::optional<std::string> Learner::met_stop() const {
  const StopSettings& stop = experiment_->stop;
  if (stop.mean_return && state_.episodes.settled_mean_return() >= stop.mean_return &&
      std::ranges::all_of(hooks_, &LearnerHook::allows_early_stop))
    return "mean_return";
  if (stop.steps && steps() >= *stop.steps) return "steps";
  if (exhausted_) return exhausted_->stop_reason;
  if (stop.rate_is_zero && steps() >= *stop.rate_is_zero) return "learning_rate";
  return std::nullopt;
}

}  // namespace troupe
