// A worker: a process whose agent actors play for a learner elsewhere. This header is free of CAF.
#pragma once

#include "training.h"

namespace troupe {

struct JoinRequest {
  Address learner;
  std::optional<Path> certificates;
  int actors = 1;
  Permits permits;
  /// How long to wait for a learner, at first and after each loss; 0 is for ever.
  double wait_seconds = 600;
};

/// Plays until the run is over, and returns true, or until `observer.interrupted`. It joins again
/// whenever the connection is lost or its actors fail. Throws `ConfigError` for a mismatch, and
/// `Error` if the run fails, no learner answers, or this worker keeps failing.
bool join_run(const JoinRequest& request, const Catalog& catalog, const TrainingObserver& observer);

}  // namespace troupe
