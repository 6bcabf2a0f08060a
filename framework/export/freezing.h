#pragma once

#include "frozen_policy.h"
#include "trained_run.h"

namespace troupe {

/// The policy of `model`, for so many rows, with the run's weights. With `tempered` it can also
/// sample. It has only the fields that its actions depend on, and has the value unless that needs
/// others or cannot be exported. Throws `ConfigError` for an op that is neither built in nor has a
/// portable form, or that draws random numbers.
FrozenPolicy freeze(const TrainedRun& run, const Model& model, std::int64_t rows, bool tempered);

}  // namespace troupe
