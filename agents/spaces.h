// For agents that take only one kind of action. Each refuses the config otherwise.
#pragma once

#include "troupe/agent.h"

namespace troupe {

/// Gives the number of choices.
inline std::int64_t require_discrete(const AgentSetup& setup) {
  const Space& actions = setup.env.action;
  if (actions.kind() != Space::Kind::discrete) {
    setup.options.refuse(
        "type",
        "is an agent that needs Discrete actions, and the environment has " + to_string(actions));
  }
  return actions.counts()[0];
}

/// Gives the number of parts.
inline std::int64_t require_bounded_box(const AgentSetup& setup) {
  const Space& actions = setup.env.action;
  bool bounded = actions.kind() == Space::Kind::box;
  for (std::int64_t i = 0; bounded && i < actions.type().size(); ++i)
    bounded = actions.high(i) - actions.low(i) < 1e30;
  if (!bounded) {
    setup.options.refuse(
        "type",
        "is an agent that needs a Box of actions with finite bounds, and the environment has " +
            to_string(actions));
  }
  return actions.type().size();
}

}  // namespace troupe
