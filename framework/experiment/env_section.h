#pragma once

#include "bridged_env.h"
#include "catalog.h"
#include "env_setup.h"

namespace troupe {

/// Reads the config's "env" section, whatever the kind of its id.
EnvSetup read_env(const Options& options, const Catalog& catalog, const ReadingContext& context);

/// Refuses `env`, which was read from `options`, unless a policy for `first` can play it.
void require_same_inputs(const EnvSetup& first, const std::string& name_of_first,
                         const EnvSetup& env, const Options& options);

/// A game as a player has it, with what only its critic sees. Its images are not yet laid out.
EnvSetup view_of_player(const EnvSetup& game, int player);

}  // namespace troupe
