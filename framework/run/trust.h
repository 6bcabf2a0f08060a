// Which code a run folder may make a command run.
#pragma once

#include "run_folder.h"

namespace troupe {

/// The names given to --allow. An empty one allows everything.
using Allowed = std::vector<std::string>;

/// The context in which to read the config that a run has stored. Each plug-in and Python module
/// is named before it runs. One that somebody else may have chosen is refused unless it is allowed.
ReadingContext context_for(const RunReader& run, const Allowed& allowed, ReadingContext context);

/// The context for a newly given config that will resume this run. Its modules are sought where the
/// run's were, and in the working folder only if the run is another user's.
ReadingContext with_module_folders_of(const RunReader& run, ReadingContext context);

}  // namespace troupe
