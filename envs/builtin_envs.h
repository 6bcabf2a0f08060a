#pragma once

#include "troupe/registry.h"

namespace troupe {

/// Finds a function in an optional module of the installed tree, or throws `Error`.
using ModuleLoader = void* (*)(const std::string& module, const char* function);

void add_builtin_envs(Registry& registry, ModuleLoader load_module);

void add_acrobot(Registry& registry);
void add_brick_breaker(Registry& registry);
void add_cartpole(Registry& registry);
void add_cue_corridor(Registry& registry);
void add_mountain_cars(Registry& registry);
void add_navigation(Registry& registry, ModuleLoader load_module);
void add_paddle_duel(Registry& registry);
void add_pendulum(Registry& registry);
void add_pick_order(Registry& registry);

}  // namespace troupe
