#include "builtin_agents.h"

namespace troupe {

void add_builtin_agents(Registry& registry) {
  add_a3c(registry);
  add_async_q(registry);
  add_bc(registry);
  add_d4pg(registry);
  add_ddpg(registry);
  add_dqn(registry);
  add_himn(registry);
  add_impala(registry);
  add_iql(registry);
  add_pathnet(registry);
  add_ppo(registry);
  add_pqn(registry);
  add_sac(registry);
  add_spatial_gru(registry);
  add_tqc(registry);
}

}  // namespace troupe
