// A worker: a process whose agent actors play for a learner elsewhere. This header is free of CAF.
#pragma once

#include "training.h"

namespace troupe {

struct JoinRequest {
  Address learner;
  std::optional<Path> certificates;
  int actors = 1;
  Permits permits;
  double wait_seconds =
      600;  ///< For a learner to answer, at first and after each loss; 0 is for ever.
};

/// Plays until the run is over, which gives true, or until `observer.interrupted`. It joins again
/// whenever the connection is lost or its actors fail. Throws `ConfigError` for a mismatch, and
/// `Error` if the run fails, no learner answers, or its own failures go on.
bool join_run(const JoinRequest& request, const Catalog& catalog, const TrainingObserver& observer);

}  // namespace troupe
