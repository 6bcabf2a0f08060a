#pragma once

#include "step_pipeline.h"

namespace troupe {

/// Reads the config's "data" section. A Minari dataset that it names becomes a temporary file of
/// records when the files are first asked for.
DataSettings read_data(const Options& options, const EnvSetup& env, std::int64_t threads,
                       bool with_rewards);

}  // namespace troupe
