#pragma once

#include <optional>
#include <string>

#include "experiment.h"
#include "run_folder.h"

namespace troupe {

/// Throws `ConfigError` unless weights that `run` trained under the config `trained` mean the same
/// in `experiment`. Equal shapes do not show that.
void require_same_network(const std::string& trained, const Experiment& experiment,
                          const Path& run);

/// A run's experiment and one of its checkpoints, for evaluation and prediction.
struct TrainedRun {
  /// `weights` is "last" or "best". `env_id` replaces the run's environment and its options.
  static TrainedRun load(const Path& folder, const std::string& weights,
                         const std::optional<std::string>& env_id, const Catalog& catalog,
                         const Notice& notice);

  /// Throws `ConfigError` if the weights do not fit the environment.
  void load_into(VariableStore& store) const;

  ExperimentPtr experiment;
  Checkpoint checkpoint;
};

}  // namespace troupe
