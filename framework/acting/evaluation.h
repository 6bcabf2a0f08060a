#pragma once

#include <deque>

#include "env_loop.h"
#include "experiment.h"
#include "matches.h"
#include "statistics.h"

namespace troupe {

/// The length at which an episode is cut where the environment has no time limit and training gives
/// no hint of its lengths.
constexpr std::int64_t kLongestEpisode = 1'000'000;
/// The length at which to cut episodes, given the longest that ended in training (0 if none has).
std::int64_t episode_bound(const Experiment& experiment, std::int64_t longest);
/// Makes `bound` the environment's time limit, unless it already has one.
Model with_episode_bound(Model model, std::int64_t bound);
/// Returns a message about the episodes that were cut at the bound.
std::string describe_cut(const EpisodeSummary& summary);

/// Scores one set of weights. Each environment plays a fixed share of the episodes; taking the
/// first to finish would favour short ones.
class Evaluation {
 public:
  struct Settings {
    std::int64_t episodes;
    Random seed;
    bool greedy = true;
    int max_envs = 16;  ///< A value above 16 counts as 16.
    std::int64_t episode_bound = kLongestEpisode;
    int first_index = 0;  ///< As in `ProcessBatch`.
    EnvHooks hooks;
    /// If set, it is called with each table of observations before the policy acts on it.
    std::function<void(const Table&)> before_acting;
  };

  using LoopMaker = std::function<std::unique_ptr<PlayLoop>(const Model&, const EnvGroup&)>;
  /// Makes the loop for a checkpoint of an experiment, which may be a game's. Both must outlive the
  /// result.
  static LoopMaker loop_for(const Experiment& experiment, const NamedTensors& checkpoint,
                            MatchSettings matches);

  /// By default the model's policy plays alone.
  Evaluation(const Model& model, const Settings& settings, const LoopMaker& make_loop = {});

  /// Holds the weights to score; fill it before `advance`.
  VariableStore& store() { return loop_->store(); }
  /// Plays up to `steps` steps in each environment. Returns true once all episodes are in.
  bool advance(std::int64_t steps);
  /// Whether `advance` stopped to wait for the environments.
  bool is_waiting() { return loop_->envs().is_waiting(); }
  /// After a crash, replaces the episodes under way with new ones.
  void recover();
  /// The episodes that have ended so far, in the order in which they ended.
  const std::deque<Episode>& episodes() const { return episodes_; }
  EpisodeSummary result() const;
  /// The steps taken so far, summed over the environments.
  std::int64_t steps() const { return steps_; }

 private:
  Model model_;
  std::unique_ptr<PlayLoop> loop_;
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
