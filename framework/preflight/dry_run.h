// The first few updates of a run, made by one actor and kept nowhere.
#pragma once

#include "env_runner.h"
#include "experiment.h"

namespace troupe {

struct DryRun {
  static constexpr int kMostSeconds = 5;

  std::int64_t updates = 0;
  bool finished = false;  ///< False if the time or the recorded data ran out first.
  /// Each is named by the first part of its variables' names. It is empty unless `finished`.
  std::vector<std::string> networks_without_gradient;
};

/// Plays and learns as training would, with the learner on `device`, but without replay's warm-up.
/// Throws what training would throw.
DryRun try_training(const Experiment& experiment, const std::string& device, const EnvHooks& hooks);

}  // namespace troupe
