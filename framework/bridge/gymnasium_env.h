// The config's "env" section, for an id that starts with "gymnasium:".
#pragma once

#include "bridged_env.h"

namespace troupe {

/// Those that the Python process would import for an id, without its prefix, and for env.wrappers
/// other than Gymnasium's own.
std::vector<std::string> python_modules(const std::string& name, const Json& wrappers);

/// Asks a Python process for the spaces.
EnvSetup read_gymnasium_env(const std::string& id, const Options& options,
                            const ReadingContext& context);

/// For an environment of another kind, so that giving one of these keys is an error that says why.
void declare_python_keys(const Options& options);

}  // namespace troupe
