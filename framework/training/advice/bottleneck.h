// Finds what limits a run's speed.
#pragma once

#include "experiment.h"
#include "time_split.h"

namespace troupe {

/// `seconds` is the wall time, and `remote_actors` is how many played on workers, on average.
TimeSplit split_time(const TimeSpent& spent, double seconds, const Experiment& experiment,
                     bool on_cpu, double remote_actors = 0);

/// Names the settings that would shrink the largest share. It is too slow for every report.
std::string speed_advice(const TimeSplit& split, const Experiment& experiment, bool on_cpu);

}  // namespace troupe
