#pragma once

#include "sweep_folder.h"

namespace troupe {

/// Trains and scores every seed of every trial that the folder does not have yet, each in a process
/// of its own and on `threads` in all. Returns false if it was interrupted.
bool run_trials(SweepFolder& folder, const Sweep& sweep, int threads, const Notice& notice,
                const std::function<bool()>& interrupted);

}  // namespace troupe
