// The running figures of a run.
#pragma once

#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "env_runner.h"
#include "time_split.h"

namespace troupe {

using NamedValues = std::vector<std::pair<std::string, double>>;

/// The means of a fixed list of metrics.
class MetricMeans {
 public:
  explicit MetricMeans(std::size_t count = 0) : sums_(count), counts_(count) {}

  void add(std::size_t metric, double value) {
    sums_[metric] += value;
    ++counts_[metric];
  }
  void add(const MetricMeans& other);
  void clear();
  /// Returns the name and the mean of each metric that has a value.
  NamedValues named(const std::vector<std::string>& names) const;

  void save(ByteWriter& writer) const;
  /// Throws `Error` unless it reads `count` finite means.
  void load(ByteReader& reader, std::size_t count);

 private:
  std::vector<double> sums_;
  std::vector<std::int64_t> counts_;
};

struct EpisodeSummary {
  /// Finds a figure by its key in the logs, such as "mean_return". It is unset without episodes.
  std::optional<double> find(const std::string& key) const;

  std::int64_t episodes = 0;
  double mean_return = 0;
  double std_return = 0;  ///< The standard deviation of the returns, without Bessel's correction.
  double mean_length = 0;
  NamedValues metrics;          ///< By key, the mean of each metric over the episodes that have it.
  std::int64_t cut = 0;         ///< How many episodes an evaluation had to cut off.
  std::int64_t cut_length = 0;  ///< The length at which they were cut.
};
EpisodeSummary summarize(const std::deque<Episode>& episodes, const EnvSpec& spec);

/// The returns of many episodes.
struct ReturnSum {
  double mean_since(const ReturnSum& before) const {
    return (total - before.total) / static_cast<double>(episodes - before.episodes);
  }

  double total = 0;
  std::int64_t episodes = 0;
};

/// The last 100 episodes.
class RecentEpisodes {
 public:
  static constexpr std::size_t kCapacity = 100;

  void add(const Episode& episode);
  const std::deque<Episode>& all() const { return episodes_; }
  /// The newest episodes that total at most `steps`, but at least `least` if there are so many.
  std::deque<Episode> newest(std::int64_t steps, std::size_t least) const;
  /// The mean return of the last 100 episodes. It is unset until there are 100.
  std::optional<double> settled_mean_return() const;

  /// Drops the episodes' metrics, for when the environment now has `count` different ones.
  void forget_metrics(std::size_t count);

  /// As f64 [episodes, 2 + metrics]: return, length, and the environment's metrics.
  HostTensor to_tensor(std::size_t metric_count) const;
  static RecentEpisodes from_tensor(const HostTensor& tensor);

 private:
  /// Stands for NaN in that tensor, since a checkpoint holds only finite values.
  static constexpr double kAbsent = std::numeric_limits<double>::lowest();

  std::deque<Episode> episodes_;
};

/// Whether a count passed a multiple of `period` on its way from `before` to `after`. Counts move
/// in batches, so they may never equal one. A period of 0 is never.
constexpr bool passed_multiple(std::int64_t before, std::int64_t after, std::int64_t period) {
  return period > 0 && after / period > before / period;
}

/// What the learner has had from one agent actor, in this process.
struct ActorTally {
  std::int64_t steps = 0;
  std::int64_t lag = 0;     ///< The policy lag of its last rollout.
  double busy_seconds = 0;  ///< The time that its rollouts took.
};

/// What the learner has had from one worker.
struct WorkerTally {
  /// Adds the counts from another connection of the same worker.
  void add(const WorkerTally& other);

  std::string name;
  std::int64_t actors = 0;
  bool present = false;
  std::int64_t steps = 0, rollouts = 0, dropped_rollouts = 0, total_lag = 0;
  std::int64_t restarts = 0, bytes_to = 0, bytes_from = 0;
  double seconds = 0;  ///< How long it has been connected.
};

/// The weights that have scored best, by the run's evaluation.metric.
struct BestScore {
  std::int64_t steps = 0;
  double score = 0;
  std::optional<std::int64_t> task;
};

/// One snapshot in the pool of self-play. Snapshots go by their versions.
struct PoolStanding {
  std::int64_t version = 0, steps = 0;
  double rating = 0;
  std::int64_t games = 0;
  double learner_score = 0.5;  ///< The learner's recent score against it, from 0 to 1.
  /// Its own scores against older ones, from the time when it was the learner.
  struct Result {
    std::int64_t version;
    double score;
  };
  std::vector<Result> results;
};

/// Where a run stands.
struct Progress {
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::int64_t episodes = 0;
  std::int64_t dropped_rollouts = 0;
  double seconds = 0;
  std::optional<std::int64_t> task;  ///< The recent episodes' task, if the run has several.
  EpisodeSummary recent;
  /// Since the last line of metrics: how many snapshots behind the rollouts were, and what the
  /// agent reported.
  double mean_lag = 0;
  std::int64_t max_lag = 0;
  NamedValues learning;
  std::optional<TimeSplit> time;   ///< Since this process began to train, once it has made a step.
  std::vector<ActorTally> actors;  ///< The agent actors of this process.
  std::vector<WorkerTally> workers;
  WorkerTally earlier_workers;     ///< The sum over the workers that left long ago.
  std::vector<PoolStanding> pool;  ///< Oldest first.
  std::optional<BestScore> best;
  bool only_evaluating = false;  ///< Learning is over, and the last evaluation is not.
};

}  // namespace troupe
