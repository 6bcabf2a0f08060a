#pragma once

#include "frozen_policy.h"
#include "trained_run.h"

namespace troupe {

struct Frozen {
  FrozenPolicy policy;
  std::int64_t value = FrozenPolicy::kUnused;  ///< The value's node, if asked for and present.
};

/// The greedy policy of `model`, for so many rows, with the run's weights. It keeps only what the
/// results depend on. Throws `ConfigError` for an op that is neither built in nor has a portable
/// form, or that draws random numbers.
Frozen freeze(const TrainedRun& run, const Model& model, std::int64_t rows, bool with_value);

/// The file for the inference library.
std::string export_policy(const TrainedRun& run);

}  // namespace troupe
