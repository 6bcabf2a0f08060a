#pragma once

#include "bridged_env.h"
#include "catalog.h"
#include "env_setup.h"

namespace troupe {

/// Takes something that the user should know, though the work goes on.

/// Reads the config's "env" section, whatever the kind of its id.
EnvSetup read_env(const Options& options, const Catalog& catalog, const ReadingContext& context);

}  // namespace troupe
