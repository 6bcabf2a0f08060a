// A worker's session over one connection. Each session has its own actor system and environments,
// so nothing from an earlier learner can reach a later one.
#pragma once

#include "joining.h"
#include "supervision.h"

namespace troupe::actors {

struct WorkerEnding {
  /// After `lost` and `failed` the worker may join again.
  enum class Kind : std::uint8_t { over, interrupted, lost, failed, refused, fatal };

  Kind kind;
  std::string reason;
  bool played = false;
};

/// Plays for one learner, supervising the actors on the calling thread, and then stops `transport`.
WorkerEnding work_for_learner(Transport& transport, Tunnel& tunnel, const JoinRequest& request,
                              const Catalog& catalog, const TrainingObserver& observer);

}  // namespace troupe::actors
