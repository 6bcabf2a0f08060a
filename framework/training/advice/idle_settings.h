#pragma once

#include "experiment.h"

namespace troupe {

/// Tells of settings that the run will end before it reaches.
void warn_of_idle_settings(const Experiment& experiment, const Notice& notice);

}  // namespace troupe
