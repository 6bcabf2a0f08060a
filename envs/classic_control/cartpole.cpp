#include "classic_control/cartpole.h"

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {

Picture CartPole::render(const State& state) {
  using enum Drawing::Ink;
  const double x = state.position, length = 2 * kHalfLength;
  Drawing drawing(560, 200, {0, 0.45}, 5.6);
  drawing.line({-kTrackEnd, -0.24}, {kTrackEnd, -0.24}, 0.04, faint);
  drawing.box({x, -0.02}, 0.5, 0.24, blue);
  for (const double side : {-0.15, 0.15}) drawing.disc({x + side, -0.15}, 0.07, dark);
  drawing.line({x, 0.05},
               {x + length * std::sin(state.angle), 0.05 + length * std::cos(state.angle)}, 0.08,
               orange);
  drawing.disc({x, 0.05}, 0.025, dark);
  return drawing.shown_for(kTimeStep);
}

void add_cartpole(Registry& registry, ModuleLoader load_module) {
  registry.add_env("CartPole-v1", "balance a pole on a cart; 1 a step", [=](const Options&) {
    const double far = 2 * CartPole::kTrackEnd, tilted = 2 * CartPole::kFallen, any = INFINITY;
    const EnvSpec spec{
        .observation = Space::box({4}, {-far, -any, -tilted, -any}, {far, any, tilted, any}),
        .action = Space::discrete(2),
        .time_limit = 500};
    return builtin_resident_env(spec, CartPole{}, load_module, "troupe_step_cartpole");
  });
}

}  // namespace troupe
