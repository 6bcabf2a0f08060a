#pragma once

#include <memory>
#include <string>
#include <vector>

#include "env_setup.h"
#include "layout.h"
#include "op_registry.h"
#include "optimizer.h"
#include "rollout.h"
#include "troupe/agent.h"

namespace troupe {

/// Everything that graphs are built from. Once complete it never changes, and all actors share it.
struct Model {
  /// A column whose running mean and deviation are variables.
  struct Normalized {
    std::string mean_name() const { return "normalize/" + name + "/mean"; }
    std::string deviation_name() const { return "normalize/" + name + "/deviation"; }

    std::string name;
    std::int64_t width;
    std::optional<std::size_t> seen_column;  ///< Unset for the discounted return.
  };

  /// Builds the graphs once, for a learner that takes `batch_envs` environments at a time, to find
  /// the members below. Throws `Error` if the agent does not fit the environment.
  void complete(bool normalize_observations, bool normalize_rewards, std::int64_t batch_envs);

  const Normalized* find_normalized(const std::string& name) const;
  bool is_recurrent() const { return seen.size() > first_column + 1; }

  std::shared_ptr<const OpRegistry> ops;
  EnvSetup env;
  std::shared_ptr<const Agent> agent;
  AgentTraits traits;
  Optimizer optimizer;

  Layout layout;
  /// What the agent sees at a step: the fields, the mask if any, "first", then recurrent states.
  Columns seen;
  std::size_t first_column = 0;
  std::vector<Normalized> normalized;
  bool learns_from_log_probs = false;
  std::vector<std::string> metrics;  ///< What a round of learning reports.
};

}  // namespace troupe
