// The config's "env" section, for an id that starts with "gymnasium:".
#pragma once

#include "bridged_env.h"

namespace troupe {

/// Lists the modules that Python would import for an id, given without its prefix, and for those
/// env.wrappers that are not Gymnasium's own.
std::vector<std::string> python_modules(const std::string& name, const Json& wrappers);

/// Asks a Python process for the spaces.
EnvSetup read_gymnasium_env(const std::string& id, const Options& options,
                            const ReadingContext& context);

/// Declares the Python keys for another kind of environment, so that giving one is a clear error.
void declare_python_keys(const Options& options);

/// The command that starts an environment process in Python.
std::vector<std::string> python_command();

}  // namespace troupe
