#pragma once

#include "catalog.h"
#include "env_setup.h"

namespace troupe {

/// Takes something that the user should know, though the work goes on.
using Notice = std::function<void(const std::string&)>;

/// Reads the config's "env" section, whatever the kind of its id.
EnvSetup read_env(const Options& options, const Catalog& catalog, const Notice& notice);

}  // namespace troupe
