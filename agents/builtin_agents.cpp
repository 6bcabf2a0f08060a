#include "builtin_agents.h"

namespace troupe {

void add_builtin_agents(Registry& registry) {
  add_a3c(registry);
  add_impala(registry);
  add_ppo(registry);
}

}  // namespace troupe
