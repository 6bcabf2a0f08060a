#pragma once

#include "troupe/registry.h"
#include "troupe/resident.h"

namespace troupe {

/// Finds a function in an optional module of the installed tree, or throws `Error`.
using ModuleLoader = void* (*)(const std::string& module, const char* function);

void add_builtin_envs(Registry& registry, ModuleLoader load_module);

/// As `resident_env`, with the function `kernel` of resident_kernels.cu.
template <class Rules>
EnvFactory builtin_resident_env(const EnvSpec& spec, const Rules& rules, ModuleLoader load_module,
                                const char* kernel) {
  using Start = const char*(const Rules&, const detail::ResidentStep&, void*);
  EnvFactory factory = resident_env(spec, rules);
  factory.resident->on_gpu = [=](const detail::ResidentStep& step, void* stream) {
    return reinterpret_cast<Start*>(load_module("resident", kernel))(rules, step, stream);
  };
  return factory;
}

void add_acrobot(Registry& registry, ModuleLoader load_module);
void add_brick_breaker(Registry& registry, ModuleLoader load_module);
void add_cartpole(Registry& registry, ModuleLoader load_module);
void add_best_coin(Registry& registry);
void add_cue_corridor(Registry& registry);
void add_in_a_row(Registry& registry);
void add_mountain_cars(Registry& registry, ModuleLoader load_module);
void add_navigation(Registry& registry, ModuleLoader load_module);
void add_paddle_duel(Registry& registry);
void add_paddle_match(Registry& registry);
void add_pendulum(Registry& registry, ModuleLoader load_module);
void add_pick_order(Registry& registry);
void add_questions(Registry& registry);
void add_reach(Registry& registry);
void add_spread(Registry& registry);
void add_waypoints(Registry& registry);

}  // namespace troupe
