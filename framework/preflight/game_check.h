#pragma once

#include "env_check.h"
#include "experiment.h"

namespace troupe {

/// As `check_environment`, for a game. All players take random allowed actions. It also looks for a
/// player that never acts or is never paid, and for games that never end. `env` is any player's
/// view. The report has no inputs.
EnvReport check_game(const Experiment& experiment, const EnvSetup& env, const EnvCheck& check);

}  // namespace troupe
