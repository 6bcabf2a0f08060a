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
  for (const auto& hook : hooks_) hook->receive(*delivery);
  const bool usable = kind_->learns_from_stale_rollouts() || !credits_->is_stale(*delivery);
  if (exhausted_ || credits_->receive(delivery, usable && is_wanted(*delivery))) return;
  // It came too late to be learned from, but its steps were taken all the same.
  tally_.count(*delivery, state_.counters.rounds - delivery->version, true);
  peers_ ? peers_->hold_dropped(*delivery) : count(*delivery, true);
  credits_->recycle(std::move(delivery));
}

bool Learner::is_wanted(const Delivery& delivery) const {
  return std::ranges::all_of(hooks_, [&](const auto& hook) { return hook->wants(delivery); });
}

bool Learner::begin_round(const std::atomic<bool>& halt) {
  const std::span<const DeliveryPtr> batch = credits_->batch();
  if (batch.empty()) return false;
  round_began_ = Stopwatch::Clock::now();
  if (peers_) {
    finish_reports();
    if (!peers_->exchange(batch, !halt)) return false;
  }
  for (const auto& hook : hooks_) hook->before_round();
  if (kind_->learns_from_new_rollouts()) state_.statistics->write_ahead(joined_batch());

  const Counters& counters = state_.counters;
  std::int64_t steps = 0;
  for (const DeliveryPtr& delivery : joined_batch())
    steps += delivery->steps(experiment_->rollout_rows());
  in_round_ = updater_->begin({batch,
                               {counters.steps, counters.steps + steps, counters.rounds},
                               experiment_->random(Stream::learning).fork(counters.rounds),
                               halt});
  if (!in_round_) state_.statistics->write();
  return in_round_;
}

void Learner::end_round() {
  in_round_ = false;
  if (!peers_) finish_reports();
  state_.counters.updates += updater_->end(joined_batch(), tally_.begin_counting_round());
  for (const DeliveryPtr& delivery : credits_->batch())
    tally_.count(*delivery, state_.counters.rounds - delivery->version, false);
  if (peers_) {
    for (const DeliveryPtr& delivery : peers_->dropped()) count(*delivery, true);
  }
  for (const DeliveryPtr& delivery : joined_batch()) count(*delivery, false);
  state_.statistics->write();
  const bool forgets_snapshots = run_hooks_between_rounds();

  ++state_.counters.rounds;
  credits_->publish(take_snapshot(), forgets_snapshots);
  tally_.spent.learner += Stopwatch::since(round_began_);
}

void Learner::finish_reports() {
  for (const DeliveryPtr& delivery : credits_->batch()) {
    for (const auto& hook : hooks_) hook->finish_report(*delivery);
  }
}

void Learner::count(Delivery& delivery, bool dropped) {
  ActorReport& report = delivery.report;
  state_.counters.dropped_rollouts += dropped ? 1 : 0;
  state_.counters.steps += delivery.steps(experiment_->rollout_rows());
  state_.counters.episodes += std::ssize(report.episodes) + report.unlisted.episodes;
  // The actors of workers have higher numbers.
  if (delivery.actor < std::ssize(state_.actors)) state_.actors[delivery.actor].swap(report.state);

  if (!is_wanted(delivery)) return;
  for (const auto& hook : hooks_) hook->count(delivery);
  for (const Episode& episode : report.episodes) state_.episodes.add(episode);
  state_.statistics->add(delivery);
}

bool Learner::run_hooks_between_rounds() {
  bool forgets_snapshots = false;
  for (const auto& hook : hooks_) forgets_snapshots |= hook->between_rounds();
  return forgets_snapshots;
}

SnapshotPtr Learner::take_snapshot() {
  const std::int64_t version = state_.counters.rounds;
  if (!kind_->actors_act())
    return std::make_shared<Snapshot>(version, steps(), std::vector<float>());
  const std::shared_ptr<Snapshot> snapshot =
      state_.store.snapshot(version, steps(), kind_->actors_differentiate());
  for (const auto& hook : hooks_) hook->complete(*snapshot);
  return snapshot;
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
