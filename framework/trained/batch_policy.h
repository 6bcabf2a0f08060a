#pragma once

#include <memory>

#include "trained_run.h"
#include "troupe/trained_policy.h"

namespace troupe {

/// Throws `ConfigError` if the weights do not fit.
std::unique_ptr<TrainedPolicy> make_policy(const TrainedRun& run);

/// Throws `ConfigError` unless the run's agent says what it draws its actions from.
void require_distribution(const Experiment& experiment);

}  // namespace troupe
