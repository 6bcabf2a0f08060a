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
  struct Changes {
    std::optional<std::int64_t> task;   ///< By default the last that the weights were trained on.
    std::optional<std::string> env_id;  ///< Replaces the run's environment and its options.
    std::vector<std::string> settings;  ///< As for --set, after that.
  };
  /// `weights` is "last", "best" or "swa". The experiment has only the one task, as its "env".
  static TrainedRun load(const Path& folder, const std::string& weights, const Changes& changes,
                         const Catalog& catalog, const ReadingContext& context);

  /// Throws `ConfigError` if the weights do not fit the environment.
  void load_into(VariableStore& store) const;

  ExperimentPtr experiment;
  Checkpoint checkpoint;
};

}  // namespace troupe
