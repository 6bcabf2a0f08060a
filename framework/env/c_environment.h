// Environments behind the C interface.
#pragma once

#include "troupe/c_env.h"
#include "troupe/environment.h"
#include "troupe/options.h"

namespace troupe {

/// Returns the table in this version's form. Throws `Error` for a wrong version or a missing part.
TroupeEnv checked_table(const TroupeEnv& table);

EnvFactory make_c_environment(const TroupeEnv& table, const Options& options);

}  // namespace troupe
