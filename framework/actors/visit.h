// A worker's life over one connection. Each has its own actor system and environments, so nothing
// of an earlier learner can reach a later one.
#pragma once

#include "cast.h"
#include "joining.h"

namespace troupe::actors {

struct VisitEnding {
  /// After `lost` and `failed` the worker may join again.
  enum class Kind : std::uint8_t { over, interrupted, lost, failed, refused, fatal };

  Kind kind;
  std::string reason;
  bool played = false;
};

/// The calling thread supervises the worker's actors. It stops `switchboard` in the end.
VisitEnding visit(Switchboard& switchboard, Tunnel& tunnel, const JoinRequest& request,
                  const Catalog& catalog, const TrainingObserver& observer);

}  // namespace troupe::actors
