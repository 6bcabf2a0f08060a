#include "learner_tally.h"

#include <algorithm>

namespace troupe {

LearnerTally::LearnerTally(const Experiment& experiment)
    : experiment_(&experiment),
      actors_(experiment.actors.count),
      metrics_(experiment.model.metrics.size()) {}

MetricMeans& LearnerTally::begin_counting_round() {
  if (std::exchange(interval_ended_, false)) {
    metrics_.clear();
    at_bounds_.clear();
    lag_ = {};
  }
  return metrics_;
}

void LearnerTally::count(const Delivery& delivery, std::int64_t lag, bool dropped) {
  const TimeSpent& its = delivery.report.spent;
  spent.add(its);
  for (const Episode& episode : delivery.report.episodes) returns.total += episode.total_reward;
  returns.total += delivery.report.unlisted.total;
  returns.episodes += std::ssize(delivery.report.episodes) + delivery.report.unlisted.episodes;
  if (delivery.worker) {
    workers.count(*delivery.worker, delivery.steps(experiment_->rollout_rows()), lag, dropped);
  } else {
    ActorTally& actor = actors_[experiment_->actors.learners.place_of(delivery.actor)];
    actor.steps += delivery.steps(experiment_->rollout_rows());
    actor.lag = lag;
    actor.busy_seconds += its.environment + its.acting + its.gradients;
  }
  if (dropped) return;
  lag_ = {lag_.total + lag, lag_.count + 1, std::max(lag_.most, lag)};
  const auto* rollout = std::get_if<Rollout>(&delivery.payload);
  if (rollout != nullptr && delivery.is_filled && experiment_->model.env.has_bounded_actions())
    at_bounds_.add(0, rollout->share_at_bounds());
}

void LearnerTally::report(Progress& progress) const {
  progress.mean_lag =
      static_cast<double>(lag_.total) / static_cast<double>(std::max<std::int64_t>(lag_.count, 1));
  progress.max_lag = lag_.most;
  progress.learning = metrics_.named(experiment_->model.metrics);
  std::ranges::move(at_bounds_.named({"actions/at_bounds"}), std::back_inserter(progress.learning));
  progress.actors = actors_;
  progress.workers = workers.tallies();
  progress.earlier_workers = workers.earlier();
}

}  // namespace troupe
