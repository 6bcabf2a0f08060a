#pragma once

#include "troupe/registry.h"

namespace troupe {

void add_builtin_agents(Registry& registry);

void add_a3c(Registry& registry);
void add_impala(Registry& registry);
void add_ppo(Registry& registry);

}  // namespace troupe
