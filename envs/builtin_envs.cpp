#include "builtin_envs.h"

namespace troupe {

void add_builtin_envs(Registry& registry, ModuleLoader load_module) {
  add_acrobot(registry);
  add_brick_breaker(registry);
  add_cartpole(registry);
  add_cue_corridor(registry);
  add_mountain_cars(registry);
  add_navigation(registry, load_module);
  add_paddle_duel(registry);
  add_pendulum(registry);
  add_pick_order(registry);
}

}  // namespace troupe
