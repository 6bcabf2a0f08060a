#pragma once

#include <memory>
#include <string>
#include <vector>

#include "binary_weights.h"
#include "env_setup.h"
#include "layout.h"
#include "normalization.h"
#include "op_registry.h"
#include "optimizer.h"
#include "rollout.h"
#include "troupe/director.h"

namespace troupe {

/// Everything that graphs are built from. Once complete it never changes, and all actors share it.
struct Model {
  /// Builds the graphs once, for a learner that takes `batch_envs` environments at a time, to find
  /// the members below for all these roles. It is left in the first. Throws `Error` if the agent
  /// does not fit the environment.
  void complete(const NormalizeSettings& normalize, std::int64_t batch_envs,
                const std::vector<Role>& roles);
  /// Throws `Error` if tracing has added to this copy of the layout.
  void require_unchanged(const Layout& copy) const;

  /// Null for any other agent.
  const DirectedAgent* directed() const { return dynamic_cast<const DirectedAgent*>(agent.get()); }
  /// For a copy of the shared model.
  void take_role(const Role& next);

  const NormalizedColumn* find_normalized(const std::string& name) const;
  /// Null unless rewards are normalised.
  const NormalizedColumn* return_column() const {
    return find_normalized(NormalizedColumn::kReturn);
  }
  bool is_recurrent() const { return seen.size() > first_column + 1; }

  std::shared_ptr<const OpRegistry> ops;
  EnvSetup env;
  std::shared_ptr<const Agent> agent;
  AgentTraits traits;
  Optimizer optimizer;

  Role role;
  Layout layout;
  /// What the agent sees at a step: the fields, the mask if any, "first", then recurrent states.
  Columns seen;
  std::size_t first_column = 0;
  std::vector<NormalizedColumn> normalized;
  bool learns_from_log_probs = false;
  WeightReads acting_reads;
  std::vector<std::string> metrics;  ///< What a round of learning reports.
};

}  // namespace troupe
