#pragma once

#include "launcher.h"
#include "learner_group.h"
#include "mpi/module.h"

namespace troupe {

/// This process's part in what a launcher started. The first ranks learn. Any others can be
/// workers, which are dealt out to the learners in turn.
class Job {
 public:
  /// Starts MPI if there are several learners, and throws `ConfigError` if that cannot be. Rank 0
  /// gives up waiting for the others soon after `is_ending` turns true.
  Job(int learners, const std::function<bool()>& is_ending);

  const Ranks& ranks() const { return ranks_; }
  int learners() const { return learners_; }
  bool learns() const { return ranks_.rank < learners_; }
  /// Null unless this rank is one of several learners.
  const std::shared_ptr<LearnerGroup>& group() const { return group_; }

  /// This rank, or the learner that it plays for. A learner listens on the port plus its rank.
  int learner() const { return ranks_.rank % learners_; }
  std::string host_of_learner() const;
  int workers_of_learner() const { return (ranks_.size - 1 - learner()) / learners_; }
  /// How many lower ranks are on this machine.
  int neighbours() const;

 private:
  Ranks ranks_ = Ranks::find();
  int learners_;
  MpiJob mpi_;
  std::shared_ptr<LearnerGroup> group_;
};

}  // namespace troupe
