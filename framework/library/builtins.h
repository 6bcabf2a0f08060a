#pragma once

#include "builtin_agents.h"
#include "builtin_envs.h"
#include "modules.h"

namespace troupe {

/// Registers what ships with Troupe, and then whatever `add` does.
inline void populate(Registry& registry, const std::function<void(Registry&)>& add) {
  add_builtin_agents(registry);
  add_builtin_envs(registry, find_entry_point);
  if (add) add(registry);
}

}  // namespace troupe
