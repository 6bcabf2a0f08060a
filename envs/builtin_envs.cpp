#include "builtin_envs.h"

namespace troupe {

void add_builtin_envs(Registry& registry, ModuleLoader load_module) {
  add_acrobot(registry, load_module);
  add_best_coin(registry);
  add_brick_breaker(registry, load_module);
  add_cartpole(registry, load_module);
  add_cue_corridor(registry);
  add_in_a_row(registry);
  add_mountain_cars(registry, load_module);
  add_navigation(registry, load_module);
  add_paddle_duel(registry);
  add_paddle_match(registry);
  add_pendulum(registry, load_module);
  add_pick_order(registry);
  add_questions(registry);
  add_reach(registry);
  add_spread(registry);
  add_waypoints(registry);
}

}  // namespace troupe
