#pragma once

#include "bridged_env.h"
#include "catalog.h"
#include "env_setup.h"

namespace troupe {

/// Reads the config's "env" section, whatever the kind of its id.
EnvSetup read_env(const Options& options, const Catalog& catalog, const ReadingContext& context);

/// The keys that make an environment another task, whose returns do not compare with those before.
/// `section` is its place in the config, such as "env".
std::vector<std::string> task_keys(const std::string& section);

/// Whether a key of the config only says where the user's code lies or runs.
bool is_location(const std::string& key);

/// Refuses `env`, which was read from `options`, unless a policy for `first` can play it.
void require_same_inputs(const EnvSetup& first, const std::string& name_of_first,
                         const EnvSetup& env, const Options& options);

}  // namespace troupe
