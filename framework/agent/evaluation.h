#pragma once

#include <deque>

#include "player.h"
#include "statistics.h"

namespace troupe {

/// Scores one set of weights. Each environment plays a fixed share of the episodes; taking the
/// first to finish would favour short ones.
class Evaluation {
 public:
  /// Episodes of an environment without a time limit are cut at this length.
  static constexpr std::int64_t kLongestEpisode = 1'000'000;
  static Model with_time_limit(Model model);

  struct Settings {
    std::int64_t episodes;
    Random seed;
    bool greedy = true;
    int max_envs = 16;
    EnvHooks hooks;
  };

  Evaluation(const Model& model, const Settings& settings);

  /// Holds the weights to score; fill it before `advance`.
  VariableStore& store() { return player_.store(); }
  /// Plays up to `steps` steps in each environment. Returns true once all episodes are in.
  bool advance(std::int64_t steps);
  /// Whether `advance` stopped to wait for the environments.
  bool is_waiting() { return player_.envs().is_waiting(); }
  /// After a crash, plays other episodes in the place of those under way.
  void recover();
  std::int64_t steps_without_an_ending() const { return quiet_steps_; }
  EpisodeSummary result() const { return summarize(episodes_, model_.env.spec()); }

 private:
  Model model_;
  Player player_;
  bool started_ = false;  ///< Whether every environment has an episode.
  std::int64_t wanted_;
  std::int64_t quiet_steps_ = 0;
  std::vector<std::int64_t> shares_;
  std::deque<Episode> episodes_;
};

}  // namespace troupe
