#pragma once

#include <set>

#include "best_choice.h"
#include "learner.h"

namespace troupe {

/// Says when a run is not learning, with the likely cause and the setting to try. Most signs, such
/// as a low entropy, are normal once a task is solved. So they count only while the return has not
/// risen from that of the untrained policy, which is known only to a process that began with it.
class Diagnosis {
 public:
  /// The experiment and the learner must outlive it.
  Diagnosis(const Experiment& experiment, Learner& learner);

  /// Call it after each round. It records the returns of the untrained policy.
  void watch_first_episodes(double seconds);
  /// Call it at each line of the metrics. Returns what to tell the user, once for each cause.
  std::optional<std::string> examine(const Progress& now, const BestChoice& best);

 private:
  struct Finding {
    std::string sign, advice;
  };

  /// The fraction of the run that is over. A run without a limit counts as two million steps.
  double share_done(std::int64_t steps, double seconds) const;
  /// Whether actions are continuous and most episodes still earn exactly the return that they did
  /// at first, which means that the policy seldom finds a reward.
  bool most_earn_as_at_first() const;
  bool has_risen(const EpisodeSummary& recent) const;
  /// Whether the return has risen at all. It takes many episodes to show that of a noisy return.
  bool has_risen_a_little() const;
  std::optional<Finding> cause_of_stall(const Progress& now, bool late);
  bool policy_has_moved();
  bool entropy_has_collapsed(const Progress& now) const;

  const Experiment* experiment_;
  Learner* learner_;
  /// Whether the signs of a stall are still looked for.
  bool watching_;
  std::optional<EpisodeSummary> first_episodes_;
  std::optional<double> first_majority_;  ///< The return that most of those episodes had.
  std::vector<float> first_weights_;      ///< Emptied once the policy has moved from them.
  double largest_kl_ = 0;
  /// The sums when the first episodes had ended, and when the run's early part was over.
  ReturnSum first_returns_;
  std::optional<ReturnSum> early_returns_;
  bool returns_varied_ = false;
  std::set<std::string> told_;
  std::optional<double> fallen_since_;  ///< When the score fell, as a fraction of the run.
  bool told_of_fall_ = false;
};

}  // namespace troupe
