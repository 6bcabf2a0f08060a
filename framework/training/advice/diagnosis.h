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
  /// Both must outlive it.
  Diagnosis(const Experiment& experiment, Learner& learner);

  /// After each round.
  void watch_first_episodes(double seconds);
  /// At each line of the metrics. Gives what to tell the user, and never the same cause twice.
  std::optional<std::string> examine(const Progress& now, const BestChoice& best);

 private:
  struct Finding {
    std::string sign, advice;
  };

  /// The share of the run that is over. Without a limit, that of two million steps.
  double share_done(std::int64_t steps, double seconds) const;
  /// With continuous actions, that means that play seldom meets a reward.
  bool most_earn_as_at_first() const;
  bool has_risen(const EpisodeSummary& recent) const;
  std::optional<Finding> cause_of_stall(const Progress& now, bool late);
  bool policy_has_moved();
  bool entropy_has_collapsed(const Progress& now) const;

  const Experiment* experiment_;
  Learner* learner_;
  /// Whether the signs of a stall are still looked for.
  bool watching_;
  std::optional<EpisodeSummary> first_episodes_;
  std::optional<double> first_majority_;  ///< The return of most of those.
  std::vector<float> first_weights_;      ///< Emptied once the policy has left them.
  double largest_kl_ = 0;
  double later_total_ = 0;  ///< Of the mean returns at the lines after a quarter of the run.
  int later_lines_ = 0;
  bool returns_varied_ = false;
  std::set<std::string> told_;
  std::optional<double> fallen_since_;  ///< As a share of the run.
  bool told_of_fall_ = false;
};

}  // namespace troupe
