#pragma once

#include "bridged_env.h"
#include "catalog.h"
#include "env_setup.h"

namespace troupe {

/// Reads the config's "env" section, whatever the kind of its id.
EnvSetup read_env(const Options& options, const Catalog& catalog, const ReadingContext& context);

}  // namespace troupe
