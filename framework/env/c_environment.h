// Environments behind the C interface.
#pragma once

#include "troupe/c_env.h"
#include "troupe/environment.h"
#include "troupe/options.h"

namespace troupe {

/// Gives the table as this version knows it. Throws `Error` if it is of another or incomplete.
TroupeEnv checked_table(const TroupeEnv& table);

EnvFactory make_c_environment(const TroupeEnv& table, const Options& options);

}  // namespace troupe
