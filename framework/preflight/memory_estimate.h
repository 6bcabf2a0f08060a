#pragma once

#include "experiment.h"

namespace troupe {

/// The memory that a run needs, in bytes, without what environments allocate themselves.
struct MemoryEstimate {
  /// `actors` counts all actors, here and on workers.
  MemoryEstimate(const Experiment& experiment, int actors);

  double learner = 0;  ///< With replay, and the deliveries of all actors.
  double actor = 0;
  double process = 0;  ///< The learner and the actors beside it.
};

/// Throws `ConfigError` if this machine has too little memory for the experiment.
void require_memory(const Experiment& experiment);
/// Throws `Error` if the learner could not serve so many actors in all.
void require_room(const Experiment& experiment, int actors);

}  // namespace troupe
