#pragma once

#include "experiment.h"
#include "statistics.h"

namespace troupe {

/// Tells of settings that the run will end before it reaches.
void warn_of_idle_settings(const Experiment& experiment, const Notice& notice);
/// Tells of metrics that never appeared, and of updates that were never made, in a run that is
/// over.
void warn_of_what_never_happened(const Experiment& experiment, const Progress& last,
                                 const Notice& notice);

}  // namespace troupe
