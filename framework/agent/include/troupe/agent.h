// What an algorithm implements. An agent writes forward maths only: its methods run once, to build
// graphs, and the framework derives the gradients and runs them on any device and schedule.
#pragma once

#include <functional>
#include <string>

#include <map>
#include "troupe/batch.h"
#include "troupe/distribution.h"
#include "troupe/environment.h"
#include "troupe/ops.h"
#include "troupe/options.h"
#include "troupe/replay.h"

namespace troupe {

/// What an agent is made from. It is valid only during the agent's construction.
struct AgentSetup {
  Options options;  ///< The config's "agent" section.
  Options network;  ///< Its "network" section.
  const EnvSpec& env;
  std::int64_t smallest_image_side;  ///< The shortest side of any observed image, or 0.
  bool raw_rewards = false;          ///< Whether the config keeps rewards from being normalised.
  bool has_critic_only = false;      ///< Whether `Observations::critic_only` has any field.
};

/// What the framework must know of an agent, and its defaults for other sections of the config.
struct AgentTraits {
  std::int64_t rollout_steps = 1;
  double gamma = 0.99;  ///< The discount for reward normalisation and for replay's returns.

  std::string sync = "lockstep";
  std::int64_t actors = 2;
  std::int64_t envs_each = 8;
  std::string optimizer = "adam";
  double learning_rate = 3e-4;
  double clip_norm = 0.5;
  bool normalize_observations = false;
  bool normalize_rewards = false;

  /// Options that give the weights their meaning, and so cannot change in a resume or with --from.
  std::vector<std::string> weight_options;

  // An agent may set at most one of the next two.
  /// If set, rollouts go into replay, and `learn` describes one update on `Update::transitions`.
  std::optional<ReplaySettings> replay;
  /// If set, nothing is played: each batch is this many unrelated steps from the config's "data".
  std::optional<std::int64_t> recorded_batch_size;

  /// Options that give only the first value of a variable, and so cannot change in a resume.
  std::vector<std::string> initial_options;

  bool normalize_images = false;
  bool learning_rate_falls = false;  ///< If set, it falls to 0 by stop.steps, if that is given.
  /// Whether recorded steps come with their rewards, endings and next observations.
  bool recorded_rewards = false;
  double adam_epsilon = 1e-5;  ///< Weights whose gradients stay below this learn slowly.
  /// With a memory, minibatches hold sequences of this many steps, and not whole rollouts.
  std::optional<std::int64_t> sequence_steps;
};

/// Selects which of an agent's graphs to build. Only the agent interprets the numbers; see
/// troupe/director.h.
using Variant = std::vector<std::int32_t>;

/// What an actor has been asked to play.
struct Role {
  bool operator==(const Role&) const = default;

  std::int64_t task = 0;  ///< 0 is the config's "env", and its "next_tasks" follow.
  Variant variant;        ///< Empty unless the agent has a director.
};

/// What the agent acts on at one step.
struct Situation {
  Observations observations;
  bool greedy = false;  ///< Whether to take the best action rather than explore.
  /// Gives a schedule's value at the run's current step, or its last value outside training.
  std::function<Expr(const Schedule&)> value_of;
  Role role;
};

/// Gives 1 during the steps that replay begins with at random, and 0 from then on.
inline Expr warming_up(const Situation& situation, const ReplaySettings& replay) {
  return less(0, situation.value_of({1, 0, replay.random_warmup ? replay.warmup_steps : 0}));
}

/// What the agent does at one step. An output that nothing reads is never computed.
struct Decision {
  /// [envs, parts]. Discrete choices are i32 and count from 0. Continuous values are f32, and the
  /// framework clips them to [-1, 1] and maps that onto the bounds, where both are finite.
  Expr action;
  Expr log_prob;  ///< [envs]; optional unless `learn` reads `Batch::log_probs`.
  Expr value;     ///< [envs]; optional, and shown by `troupe predict`.
  /// Optional. Without it a trained policy has no probabilities, and takes no temperature.
  DistributionParameters distribution;
  /// Anything else, by name, as f32 [envs, ...]. `troupe predict` shows it, and `Batch::output`
  /// gives it to `learn`.
  std::map<std::string, Expr> outputs;
};

/// A part of a batch. It holds sequences if the network is recurrent; otherwise its rows are
/// unrelated, and `steps` is 1.
struct Minibatch : Batch {
  /// This minibatch's rows of something that was computed for the whole batch.
  std::function<Expr(Expr per_row)> select;
};

/// Describes one round of learning, as phases that run in the order in which they are written.
class Update {
 public:
  virtual ~Update() = default;

  /// An agent with `AgentTraits::replay` uses `transitions`, and any other uses `batch`. Calling
  /// the wrong one throws `Error`.
  virtual const Batch& batch() const = 0;
  virtual const Transitions& transitions() const = 0;
  /// The role in which the batch was played.
  virtual const Role& role() const = 0;
  /// Gives replay the error of each transition, [rows], if it draws by priority.
  virtual void prioritize(Expr errors) = 0;

  /// For each row, a quantity at the observation that followed the step, or 0 if the step was
  /// terminal; no gradient flows through it. `per_row` is `function` of the batch's observations.
  /// `function` itself is applied where the next row is not that observation: after the last step
  /// and after a truncation. It must build on its argument alone, and not sample. Call this before
  /// the first `minimize`.
  virtual Expr at_next_step(Expr per_row,
                            const std::function<Expr(const Observations&)>& function) = 0;

  /// The schedule's value at the run's current step.
  virtual Expr value_of(const Schedule& schedule) = 0;

  /// Takes one optimizer step down `loss`, a mean over rows, and ends the phase. It changes the
  /// trainable variables that the loss depends on and that are named "`scope`/...", or all if it is
  /// empty.
  virtual void minimize(Expr loss, const std::string& scope) = 0;
  void minimize(Expr loss) { minimize(loss, ""); }

  /// Runs what `body` describes on shuffled minibatches of `size` rows, using every row once an
  /// epoch; the last of an epoch may be smaller. What was computed before stays fixed meanwhile.
  virtual void for_each_minibatch(std::int64_t epochs, std::int64_t size,
                                  const std::function<void(const Minibatch&)>& body) = 0;
  /// Call it within that body, before `minimize`. If the scalar `condition` is not 0, neither that
  /// step nor any later minibatch of the loop is taken. A GPU then waits for each minibatch.
  virtual void end_minibatches_if(Expr condition) = 0;

  /// Moves every target weight towards its variable by the fraction `rate`, and ends the phase. See
  /// `Graph::with_target_weights`.
  virtual void move_targets(double rate) = 0;

  /// Run what `body` describes only with every `period`th batch, or only with the first batch after
  /// the run passes a multiple of `period` steps. Nothing that it computes may be used after it.
  virtual void every_batches(std::int64_t period, const std::function<void()>& body) = 0;
  virtual void every_steps(std::int64_t period, const std::function<void()>& body) = 0;

  /// Logs the mean of `value` in the run's metrics, whenever that is finite.
  virtual void report(const std::string& name, Expr value) = 0;
  /// Undoes the normalisation of rewards, for reporting a value or a return.
  virtual Expr in_env_units(Expr values) const = 0;
};

/// An agent holds settings only. Many threads call it at once, each with a graph of its own.
class Agent {
 public:
  virtual ~Agent() = default;

  virtual AgentTraits traits() const = 0;
  virtual Decision act(const Situation& situation) const = 0;
  virtual void learn(Update& update) const = 0;
};

}  // namespace troupe
