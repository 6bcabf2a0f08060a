#pragma once

#include <functional>

#include "troupe/registry.h"

namespace troupe {

/// Runs one command, with the agents and environments that `populate` registers, and gives the exit
/// status: 0 done, 1 failed, 2 a wrong command line or config, 128 + n after signal n.
int run_cli(int argc, const char* const* argv, const std::function<void(Registry&)>& populate);

}  // namespace troupe
