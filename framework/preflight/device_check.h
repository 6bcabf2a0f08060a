#pragma once

#include "experiment.h"

namespace troupe {

/// A rollout of valid values drawn at random, made without starting an environment.
Rollout synthetic_rollout(const Model& model, std::int64_t envs, Random random);

/// Makes the experiment's first update on the device and on the CPU, from the same weights and a
/// synthetic batch. Throws `DeviceError` if a gradient, a slot or a weight differs by more than
/// rounding explains, and otherwise gives the largest difference as a share of what is allowed;
/// or nothing, if the update is not finite on the CPU either.
std::optional<double> check_against_cpu(const Experiment& experiment, const std::string& device);

}  // namespace troupe
