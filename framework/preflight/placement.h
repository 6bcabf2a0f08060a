#pragma once

#include <functional>
#include <string>

#include "experiment.h"

namespace troupe {

/// Names the learner's device, and tells why if the config leaves that open. A GPU, the actors'
/// too, must first agree with the CPU on one update. Throws `ConfigError` if the config names a
/// device that is not usable, and `DeviceError` if it names one that fails.
std::string place_learner(const Experiment& experiment, const Notice& notice);

}  // namespace troupe
