#pragma once

#include "troupe/registry.h"

namespace troupe {

void add_builtin_envs(Registry& registry);

void add_acrobot(Registry& registry);
void add_brick_breaker(Registry& registry);
void add_cartpole(Registry& registry);
void add_cue_corridor(Registry& registry);
void add_mountain_cars(Registry& registry);
void add_paddle_duel(Registry& registry);
void add_pendulum(Registry& registry);
void add_pick_order(Registry& registry);

}  // namespace troupe
