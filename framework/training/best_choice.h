#pragma once

#include "evaluation_settings.h"
#include "learner_state.h"

namespace troupe {

/// Decides which weights of a run are its best. Each task has a best of its own.
class BestChoice {
 public:
  /// The settings must outlive it. `best` is what the run has found before.
  BestChoice(const EvaluationSettings& settings, std::optional<BestScore> best)
      : settings_(&settings), best_(best) {}

  /// These take the score of the weights at some step, and return whether those are now the best.
  /// On a tie the later weights win.
  bool offer_evaluation(std::int64_t steps, std::optional<std::int64_t> task,
                        const EpisodeSummary& episodes);
  /// A run without evaluations calls this at each line of the metrics.
  bool offer_training(const Progress& progress, const LearnerState& learner,
                      std::int64_t line_steps);

  /// Whether the best is of a task that has ended, so that the next offer will replace it.
  bool is_final(const Progress& now) const { return best_ && best_->task != now.task; }
  const std::optional<BestScore>& best() const { return best_; }
  /// Returns a warning if the latest score is worse than the best by over `share` of the best.
  std::optional<std::string> describe_fall(double share = 0.25) const;

 private:
  bool offer(const BestScore& now, double error);

  const EvaluationSettings* settings_;
  std::optional<BestScore> best_, latest_;
  double latest_error_ = 0;  ///< The standard error of the latest score, where it is known.
};

/// Short episodes end first, so returns mislead until there has been one for each environment.
bool has_typical_episodes(const LearnerState& learner);

}  // namespace troupe
