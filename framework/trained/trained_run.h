#pragma once

#include <optional>
#include <string>

#include "evaluation.h"
#include "trust.h"

namespace troupe {

struct WeightsChoice {
  /// For messages: the file if one was given, and else the run.
  std::string name() const {
    return weights.find_first_of("/.") == std::string::npos ? run : weights;
  }

  std::string run;
  /// "swa", the name or the step of one of the run's checkpoints, or any checkpoint's file.
  std::string weights = "last";
};
/// Throws `ConfigError`, with what the run has instead, if there are no such weights.
Checkpoint find_weights(const RunReader& run, const std::string& weights, const Notice& notice);

/// Throws `ConfigError` unless weights that `run` trained under the config `trained` mean the same
/// in `experiment`. Equal shapes do not show that.
void require_same_network(const std::string& trained, const Experiment& experiment, const Path& run,
                          const std::vector<std::string>& except = {});
void warn_of_changed_code(const Checkpoint& checkpoint, const Experiment& experiment,
                          const Notice& notice);

/// Which policy of a run to use, and in which task or environment.
struct PolicyChoice : WeightsChoice {
  std::optional<std::int64_t> task;   ///< By default the last that the weights were trained on.
  std::optional<std::string> env_id;  ///< Replaces the run's environment and its options.
  std::vector<std::string> settings;  ///< Changes as for --set, applied after `env_id`.
  Allowed allowed;
  std::optional<std::string> player;  ///< For `TrainedRun::for_player`.
};

/// A run's experiment and one of its checkpoints, for evaluation and prediction.
struct TrainedRun {
  /// The experiment has only the one task, as its "env".
  static TrainedRun load(const PolicyChoice& choice, const Catalog& catalog,
                         const ReadingContext& context);

  /// The run as one player of a game has it, with that player's policy as its only one. The name
  /// may be left out if there is only one policy. Throws `ConfigError` for a name that the game
  /// does not have.
  TrainedRun for_player(const std::optional<std::string>& name) const;

  /// Throws `ConfigError` if the weights do not fit the environment.
  void load_into(VariableStore& store) const;

  ExperimentPtr experiment;
  Checkpoint checkpoint;
  std::int64_t episode_bound = kLongestEpisode;  ///< For an environment without a time limit.
};

}  // namespace troupe
