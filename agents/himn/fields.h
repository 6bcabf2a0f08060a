// For agents that know the fields of their observation by name, and learn from some as labels.
#pragma once

#include <algorithm>

#include "troupe/agent.h"
#include "troupe/error.h"

namespace troupe {

/// Refuses the config unless the observation is a Dict with these keys, as that of `example` is.
inline void require_fields(const AgentSetup& setup, const std::string& example,
                           const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(setup.env.observation.keys(), name) == 0) {
      setup.options.refuse("type", "is an agent for environments like " + example +
                                       ", and this one's observation has no field " + name);
    }
  }
}

/// Throws `ConfigError` if frames are stacked, which shows in the size of a field.
inline void require_one_frame(Expr field, std::int64_t size) {
  if (field.size(1) != size)
    throw ConfigError("env.frame_stack must be 1, since this agent has a memory of its own");
}

inline Expr field(const Observations& seen, const std::string& name) {
  const auto found = std::ranges::find(seen.fields, name, &Observations::Field::name);
  if (found == seen.fields.end())
    throw Error("it must see " + name + ", which env.critic_only hides");
  return found->value;
}

/// For labels of 0 or 1, element by element.
inline Expr binary_cross_entropy(Expr logits, Expr labels) {
  return softplus(logits) - labels * logits;
}

}  // namespace troupe
