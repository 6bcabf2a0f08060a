#pragma once

#include "delivery.h"
#include "experiment.h"
#include "worker_table.h"

namespace troupe {

/// What the learner counts for the run's metrics. None of it is in a checkpoint.
class LearnerTally {
 public:
  /// The experiment must outlive it.
  explicit LearnerTally(const Experiment& experiment);

  /// Makes the means start afresh with the next round.
  void end_interval() { interval_ended_ = true; }
  /// Call it once per round. Returns the means to which the agent's reported values are added.
  MetricMeans& begin_counting_round();
  /// Counts a delivery. `lag` is the age of its snapshot, in rounds.
  void count(const Delivery& delivery, std::int64_t lag, bool dropped);
  void report(Progress& progress) const;

  WorkerTable workers;
  TimeSpent spent;
  ReturnSum returns;  ///< Of all episodes that have ended in this process.

 private:
  struct Lag {
    std::int64_t total = 0, count = 0, most = 0;
  };

  const Experiment* experiment_;
  std::vector<ActorTally> actors_;
  MetricMeans metrics_;
  MetricMeans at_bounds_{1};  ///< The share of continuous actions at a bound.
  Lag lag_;
  bool interval_ended_ = false;
};

}  // namespace troupe
