#pragma once

#include <deque>

#include "env_loop.h"
#include "experiment.h"
#include "statistics.h"

namespace troupe {

/// The length at which an episode is cut where the environment has no time limit and training gives
/// no hint of its lengths.
constexpr std::int64_t kLongestEpisode = 1'000'000;
/// That length, if the longest episode that training has seen end is `longest`, or 0.
std::int64_t episode_bound(const Experiment& experiment, std::int64_t longest);
/// Gives the environment that bound as its time limit, unless it has one.
Model with_episode_bound(Model model, std::int64_t bound);
/// What to say of the episodes that were cut there.
std::string describe_cut(const EpisodeSummary& summary);

/// Scores one set of weights. Each environment plays a fixed share of the episodes; taking the
/// first to finish would favour short ones.
class Evaluation {
 public:
  struct Settings {
    std::int64_t episodes;
    Random seed;
    bool greedy = true;
    int max_envs = 16;  ///< It never uses more than 16.
    std::int64_t episode_bound = kLongestEpisode;
    int first_index = 0;  ///< As in `ProcessBatch`.
    EnvHooks hooks;
    /// If set, it hears of what the policy is about to act on.
    std::function<void(const Table&)> before_acting;
  };

  Evaluation(const Model& model, const Settings& settings);

  /// Holds the weights to score; fill it before `advance`.
  VariableStore& store() { return loop_.store(); }
  /// Plays up to `steps` steps in each environment. Returns true once all episodes are in.
  bool advance(std::int64_t steps);
  /// Whether `advance` stopped to wait for the environments.
  bool is_waiting() { return loop_.envs().is_waiting(); }
  /// After a crash, plays other episodes in the place of those under way.
  void recover();
  /// Those that have ended so far, in that order.
  const std::deque<Episode>& episodes() const { return episodes_; }
  EpisodeSummary result() const;
  /// Of all its environments together.
  std::int64_t steps() const { return steps_; }

 private:
  Model model_;
  EnvLoop loop_;
  std::function<void(const Table&)> before_acting_;
  bool started_ = false;  ///< Whether every environment has an episode.
  std::int64_t wanted_;
  std::int64_t cut_at_;  ///< 0 if the environment has a time limit of its own.
  std::int64_t cut_ = 0;
  std::int64_t steps_ = 0;
  std::vector<std::int64_t> shares_;
  std::deque<Episode> episodes_;
};

}  // namespace troupe
