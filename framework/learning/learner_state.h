#pragma once

#include "experiment.h"
#include "running_statistics.h"
#include "statistics.h"

namespace troupe {

struct Counters {
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::int64_t episodes = 0;
  std::int64_t rounds = 0;
  std::int64_t dropped_rollouts = 0;
};

/// What the learner carries from round to round, and shares with its hooks. docs/run-folder.md
/// describes the tensors that it is saved as.
struct LearnerState {
  /// The experiment and the device must outlive the state. The weights start at zero.
  LearnerState(const Experiment& its_experiment, Device& device);

  /// Takes the network and its statistics from a checkpoint of any run.
  /// With `may_lack`, whatever it does not have in the same shape stays as it is.
  void take_weights(const NamedTensors& checkpoint, bool may_lack = false);
  NamedTensors save();
  /// Takes all but the counters and the actors' states. Throws `Error` if it does not fit.
  void load(const NamedTensors& checkpoint);
  void load_actors(const NamedTensors& checkpoint);

  /// Starts statistics of its own for a task.
  void make_statistics(std::int64_t for_task);
  /// The spec of the environment in which `episodes` were played.
  const EnvSpec& played_spec() const { return experiment.env_of(played_task).spec(); }

  const Experiment& experiment;
  VariableStore store;  ///< The global variables.
  std::unique_ptr<RunningStatistics> statistics;
  Counters counters;
  RecentEpisodes episodes;
  /// Each actor's saved state after its last counted rollout; empty for a fresh start. Those of
  /// all learners are here, and those of workers are not.
  std::vector<std::vector<std::byte>> actors;

  bool began_untrained = false;  ///< Whether this process started from random weights.

  // Only hooks change these.
  std::int64_t task = 0;               ///< The task that actors are asked to play.
  std::int64_t played_task = 0;        ///< The task of the last rollout that was counted.
  std::int64_t reinitializations = 0;  ///< How often this process has reinitialised variables.
};

bool has_variable(const NamedTensors& checkpoint, const Variable& variable);
std::string actor_tensor(std::size_t actor);
Counters counters_in(const NamedTensors& checkpoint);
/// The length of the longest among the last episodes of training; 0 if none had ended.
std::int64_t longest_episode_in(const NamedTensors& checkpoint);

/// These keep a snapshot's weights under the names of their variables, after a prefix.
void save_weights(NamedTensors& checkpoint, const std::string& prefix, const Layout& layout,
                  const Snapshot& snapshot);
std::vector<float> load_weights(const NamedTensors& checkpoint, const std::string& prefix,
                                const Layout& layout);

/// A pipelined run acts with the snapshot before the newest, so its checkpoints hold that too.
void save_earlier_snapshot(NamedTensors& checkpoint, const Layout& layout, const Snapshot& earlier);
/// Null if the checkpoint has none.
std::shared_ptr<Snapshot> load_earlier_snapshot(const NamedTensors& checkpoint,
                                                const Layout& layout, bool with_targets);

}  // namespace troupe
