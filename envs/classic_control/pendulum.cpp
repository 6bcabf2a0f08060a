#include "classic_control/pendulum.h"

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {

Picture Pendulum::render(const State& state) {
  using enum Drawing::Ink;
  Drawing drawing(280, 280, {0, 0}, 2.6);
  drawing.line({0, 0}, {0, 1.15}, 0.02, faint);
  drawing.line({0, 0}, {-std::sin(state.angle), std::cos(state.angle)}, 0.16, orange);
  drawing.disc({0, 0}, 0.045, dark);
  return drawing.shown_for(kTimeStep);
}

void add_pendulum(Registry& registry, ModuleLoader load_module) {
  registry.add_env("Pendulum-v1", "swing a pendulum up and hold it", [=](const Options& options) {
    const Pendulum rules{options.number("g", 10, {0, 1000}, "gravity")};
    const EnvSpec spec{
        .observation = Space::box({3}, {-1, -1, -Pendulum::kTopSpin}, {1, 1, Pendulum::kTopSpin}),
        .action = Space::box({1}, {-2}, {2}),
        .time_limit = 200};
    return builtin_resident_env(spec, rules, load_module, "troupe_step_pendulum");
  });
}

}  // namespace troupe
