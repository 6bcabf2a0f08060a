// Which code a run folder may make a command run.
#pragma once

#include "run_folder.h"

namespace troupe {

/// The names given to --allow. An empty one allows everything.
using Allowed = std::vector<std::string>;

/// The context in which to read the config that a run has stored. Each plug-in and Python module
/// is named before it runs. One that somebody else may have chosen is refused unless it is allowed.
ReadingContext context_for(const RunReader& run, const Allowed& allowed, ReadingContext context);

}  // namespace troupe
