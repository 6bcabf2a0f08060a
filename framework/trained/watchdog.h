#pragma once

#include "env_runner.h"

namespace troupe {

/// Calls `play`, and throws `Error` if one of the environments that it gives the hooks to takes
/// over env.step_timeout_seconds to return. `play` is then left running on another thread, so it
/// must own all that it uses.
void play_with_watchdog(const EnvSetup& env, std::function<void(const EnvHooks&)> play);

}  // namespace troupe
