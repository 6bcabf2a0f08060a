#include "best_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace troupe {

bool has_typical_episodes(const LearnerState& learner) {
  const ActorSettings& actors = learner.experiment.actors;
  return learner.counters.episodes >= std::int64_t{actors.of_all_learners()} * actors.envs_each;
}

bool BestChoice::offer_evaluation(std::int64_t steps, std::optional<std::int64_t> task,
                                  const EpisodeSummary& episodes) {
  const std::optional<double> score = episodes.find(settings_->metric);
  const double deviation = settings_->metric == "mean_return" ? episodes.std_return : 0;
  return score && offer({steps, *score, task}, deviation / std::sqrt(episodes.episodes));
}

bool BestChoice::offer_training(const Progress& progress, const LearnerState& learner,
                                std::int64_t line_steps) {
  const auto learned =
      std::ranges::find(progress.learning, settings_->metric, &NamedValues::value_type::first);
  if (learned != progress.learning.end() && !progress.recent.find(settings_->metric))
    return offer({progress.steps, learned->second, progress.task}, 0);
  // The last 100 episodes may mostly come from older weights, but too few would reflect luck.
  constexpr std::int64_t kLeastEpisodes = 10;
  const EpisodeSummary episodes =
      summarize(learner.episodes.newest(line_steps, kLeastEpisodes), learner.played_spec());
  return episodes.episodes >= kLeastEpisodes && has_typical_episodes(learner) &&
         offer_evaluation(progress.steps, progress.task, episodes);
}

bool BestChoice::offer(const BestScore& now, double error) {
  if (!std::isfinite(now.score)) return false;
  latest_ = now;
  latest_error_ = error;
  if (best_ && best_->task.value_or(0) == now.task.value_or(0) &&
      (settings_->lower_is_better ? now.score > best_->score : now.score < best_->score))
    return false;
  best_ = now;
  return true;
}

std::optional<std::string> BestChoice::describe_fall(double share) const {
  if (!best_ || !latest_) return std::nullopt;
  // The best is the luckiest of many scores, so a smaller gap says little.
  const double gap = std::abs(best_->score - latest_->score);
  if (gap <= std::max(share * std::abs(best_->score), 5 * latest_error_)) return std::nullopt;
  return fmt::format(
      "{} in {} has come to {:.4g}, far {} its best of {:.4g} at step {}; --weights best uses "
      "those weights, and a lower optimizer.learning_rate may prevent the fall",
      settings_->metric, settings_->is_on() ? "evaluation" : "training", latest_->score,
      settings_->lower_is_better ? "above" : "below", best_->score, best_->steps);
}

}  // namespace troupe
