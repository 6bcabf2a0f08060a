#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actor_settings.h"
#include "change_rules.h"
#include "config_reader.h"
#include "devices.h"
#include "evaluation_settings.h"
#include "model.h"
#include "policy_groups.h"
#include "step_pipeline.h"
#include "tasks.h"
#include "weight_average.h"

namespace troupe {

struct StopSettings {
  std::optional<std::int64_t> steps;
  std::optional<double> seconds;
  std::optional<double> mean_return;
  std::optional<std::int64_t> epochs;
  /// The step at which the learning rate has fallen to 0 for good. Going on would change nothing
  /// but the normalisation, under weights that can no longer follow it.
  std::optional<std::int64_t> rate_is_zero;

  /// How many of the keys are set. A config needs at least one.
  int count() const {
    return (steps ? 1 : 0) + (seconds ? 1 : 0) + (mean_return ? 1 : 0) + (epochs ? 1 : 0);
  }
};

/// How often a run does its periodic work. A period of 0 means never.
struct Periods {
  std::int64_t metrics_steps = 0;
  std::int64_t checkpoint_steps = 0;
  double checkpoint_seconds = 0;
  std::int64_t kept_checkpoints = 0;  ///< How many numbered checkpoints are kept.
  bool logs_variables = false;  ///< Whether each line of metrics comes with one on the variables.
};

/// What each independent stream of a run's randomness is for.
enum class Stream : std::uint8_t {
  weights,
  acting,
  learning,
  evaluation,
  playing,
  recording,
  directing
};

inline Random random_stream(std::int64_t seed, Stream stream) {
  return Random(seed).fork(static_cast<std::uint64_t>(stream));
}

struct Experiment;
using ExperimentPtr = std::shared_ptr<const Experiment>;

/// One of the policies that play a game.
struct GamePolicy : PolicyGroup {
  /// The run as this policy has it: with its own model and sizes. Null for the main policy.
  ExperimentPtr experiment;
  std::string frozen_run, frozen_weights;  ///< Where a frozen policy's weights come from.
};

/// A config, read and checked. It never changes, and all actors share it.
struct Experiment {
  Random random(Stream stream) const { return random_stream(seed, stream); }

  /// The rows of one rollout, and of one round. Outside games, these are steps of the run.
  std::int64_t rollout_rows() const { return model.traits.rollout_steps * actors.streams_each(); }
  std::int64_t round_steps() const {
    return actors.learners.count * (actors.rollouts_per_batch * rollout_rows());
  }
  /// The width of one update's batch, as `BatchSource::width` gives it.
  std::int64_t update_envs() const { return update_envs(actors); }
  std::int64_t update_envs(const ActorSettings& settings) const;

  const GameSpec* game() const { return model.env.spec().game.get(); }
  /// The experiment of one of `policies`.
  const Experiment& of_policy(std::size_t policy) const {
    return policy == 0 ? *this : *policies.at(policy).experiment;
  }
  std::size_t policy_of(int player) const;

  std::int64_t tasks() const { return 1 + std::ssize(next_tasks); }
  const EnvSetup& env_of(std::int64_t task) const {
    return task == 0 ? model.env : next_tasks.at(task - 1).env;
  }
  /// Whether actors are ever asked for another role than the model's own.
  bool has_roles() const { return !next_tasks.empty() || actors.own_variants; }
  Model model_in(const Role& role) const { return model.in_role(role, env_of(role.task)); }
  /// The environments of all tasks, and that of the evaluations.
  std::vector<const EnvSetup*> all_envs() const;
  /// How many instances of an environment training has in one process. No command may have more,
  /// since instances may share state or claim something that exists only once.
  int envs_in_a_process(const EnvSetup& env) const;

  std::int64_t seed;
  std::string device;  ///< "auto", "cpu" or "cuda:N".
  DeviceSettings cuda;
  int threads;
  StopSettings stop;
  std::string agent_type;
  Model model;
  ActorSettings actors;
  Periods every;
  std::vector<Task> next_tasks;
  EvaluationSettings evaluation;
  std::optional<WeightAverage::Settings> averaging;
  std::optional<DataSettings> data;            ///< Set if the agent learns from recorded steps.
  std::optional<DataSettings> demonstrations;  ///< Set if replay begins with recorded steps.
  std::vector<GamePolicy> policies;            ///< Empty unless the environment is a game.
  std::optional<SelfPlaySettings> self_play;
  std::shared_ptr<LearnerGroup> group;  ///< Set if several learners share the run.

  std::string source;    ///< The config's name, for messages.
  std::string resolved;  ///< The config with every default filled in.
  std::vector<Declaration> declarations;
  std::map<std::string, Schedule> schedules;
  ChangeRules change_rules;
};

/// Rows are numbered in i32.
constexpr std::int64_t kMaxBatchRows = std::int64_t{1} << 30;
/// With fewer steps in replay, the frames that a stack needs could be gone before it is drawn.
std::int64_t least_replay_size(const Experiment& experiment, int actors);
/// An ending for a message about memory. It names those of the keys that this config has.
std::string advice_to_lower(const Experiment& experiment, const std::vector<std::string>& keys);

}  // namespace troupe
