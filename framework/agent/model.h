#pragma once

#include <memory>
#include <string>
#include <vector>
#include "env_setup.h"
#include "hindsight.h"
#include "layout.h"
#include "normalization.h"
#include "op_registry.h"
#include "optimizer.h"
#include "rollout.h"
#include "troupe/agent.h"
#include "troupe/resident_step.h"

namespace troupe {

/// Before the name of each of `Decision::outputs`, as a column.
inline constexpr const char* kOutputPrefix = "output/";
/// The kept output that holds `Decision::value`, in the critic's own units.
inline const Column kActedValue{"acted_value"};

/// An agent, its environment and its optimizer: everything that graphs are built from.
struct Model {
  /// A copy whose graphs are built for another role, which is played in `its_env`.
  Model in_role(const Role& next, const EnvSetup& its_env) const;
  /// Throws `Error` if tracing has added variables or slots to this copy of the layout.
  void require_unchanged(const Layout& copy) const;

  const NormalizedColumn* find_normalized(const std::string& name) const;
  /// Null unless rewards are normalised.
  const NormalizedColumn* return_column() const {
    return find_normalized(NormalizedColumn::kReturn);
  }
  /// The unit-free form goes on through a time limit, as the values that it scales do.
  detail::Discounting discounting() const {
    return {traits.gamma, return_column() != nullptr && !return_column()->unit_free};
  }
  bool is_recurrent() const { return !memories.empty(); }
  /// Whether a rollout keeps the observation that follows this outcome as a final one.
  bool keeps_final(const Outcome& outcome) const {
    return outcome.terminated ? hindsight.has_value() : outcome.truncated;
  }
  /// The steps of each sequence that replay draws, or that a minibatch holds.
  std::int64_t drawn_steps() const { return is_recurrent() ? sequence_steps : 1; }
  /// The columns of `Rollout::acted`.
  Columns acted() const { return Rollout::acted_columns(env.action_type(), kept_outputs); }
  Rollout make_rollout(std::int64_t steps, std::int64_t envs) const {
    return {seen, env.action_type(), steps, envs, kept_outputs};
  }

  std::shared_ptr<const OpRegistry> ops;
  EnvSetup env;
  std::shared_ptr<const Agent> agent;
  AgentTraits traits;
  Optimizer optimizer;
  std::string initializer = "orthogonal";
  std::int64_t sequence_steps = 1;
  std::optional<HindsightSettings> hindsight;
  int learners = 1;        ///< How many share each update.
  bool on_policy = false;  ///< Whether every step is played with the weights that learn from it.
  /// How many final observations are evaluated at once. From the host there are few, and only the
  /// chunks that have any are run.
  std::int64_t final_rows = 8;

  // `trace_model` fills in the rest.
  Role role;
  Layout layout;
  /// What the agent sees at a step: the fields, the mask if any, "first", then recurrent states.
  Columns seen;
  std::size_t first_column = 0;  ///< The index of the column "first" in `seen`.
  /// The first of those states, which the policy itself has. The others serve only to explore.
  Columns memories;
  Columns outputs, kept_outputs;  ///< `Decision::outputs`, and those of them that `learn` reads.
  std::vector<NormalizedColumn> normalized;
  bool learns_from_log_probs = false;
  std::vector<std::string> metrics;  ///< The names of what a round of learning reports.
};

struct TraceSettings {
  NormalizeSettings normalize;
  std::vector<Role> roles;  ///< The model gets every role's variables, and takes the first role.
  std::int64_t acting_envs, update_envs;
  const char* no_memory_because = nullptr;  ///< If set, a recurrent network is refused.
};

/// Builds the agent's graphs once, to find their variables, inputs and metrics. Throws `Error` if
/// the agent does not fit the environment.
Model trace_model(Model model, const TraceSettings& settings);

}  // namespace troupe
