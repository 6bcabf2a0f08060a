#pragma once

#include "troupe/registry.h"

namespace troupe {

void add_builtin_agents(Registry& registry);

void add_a3c(Registry& registry);
void add_async_q(Registry& registry);
void add_bc(Registry& registry);
void add_d4pg(Registry& registry);
void add_ddpg(Registry& registry);
void add_dqn(Registry& registry);
void add_himn(Registry& registry);
void add_impala(Registry& registry);
void add_iql(Registry& registry);
void add_pathnet(Registry& registry);
void add_ppo(Registry& registry);
void add_pqn(Registry& registry);
void add_sac(Registry& registry);
void add_spatial_gru(Registry& registry);
void add_tqc(Registry& registry);

}  // namespace troupe
