// A frozen policy has the weights of another run. They are read once, and then kept in this run's
// checkpoints.
#pragma once

#include "trained_run.h"

namespace troupe {

/// Gives each frozen policy the settings that its weights were trained with, unless it has an
/// agent.
Config with_frozen_settings(Config config);
/// The tensors that `train --from` starts with. In a game, each policy gets those that its players
/// had.
NamedTensors weights_by_player(const Experiment& experiment, const Checkpoint& source,
                               const std::string& run);
/// The weights of all frozen policies, under the names that this run's checkpoints give them.
NamedTensors frozen_weights(const Experiment& experiment, const Notice& notice);

}  // namespace troupe
