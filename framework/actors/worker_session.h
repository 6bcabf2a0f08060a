// A worker's life over one connection. Each has its own actor system and environments, so nothing
// of an earlier learner can reach a later one.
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

/// The calling thread supervises the worker's actors. It stops `transport` in the end.
WorkerEnding work_for_learner(Transport& transport, Tunnel& tunnel, const JoinRequest& request,
                              const Catalog& catalog, const TrainingObserver& observer);

}  // namespace troupe::actors
