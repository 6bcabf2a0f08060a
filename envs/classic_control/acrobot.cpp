#include "classic_control/acrobot.h"

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {

Picture Acrobot::render(const State& state) {
  using enum Drawing::Ink;
  const double upper = state[0], lower = state[0] + state[1];
  const Drawing::Point elbow{std::sin(upper), -std::cos(upper)};
  Drawing drawing(300, 300, {0, 0}, 4.5);
  drawing.line({-2.1, 1}, {2.1, 1}, 0.03, green);
  drawing.line({0, 0}, elbow, 0.18, blue);
  drawing.line(elbow, {elbow.x + std::sin(lower), elbow.y - std::cos(lower)}, 0.18, orange);
  for (const Drawing::Point joint : {{0, 0}, elbow}) drawing.disc(joint, 0.05, dark);
  return drawing.shown_for(kTimeStep / 3);
}

void add_acrobot(Registry& registry, ModuleLoader load_module) {
  registry.add_env("Acrobot-v1", "swing a double pendulum up; -1 a step", [=](const Options&) {
    const double shoulder = Acrobot::kShoulderLimit, elbow = Acrobot::kElbowLimit;
    const EnvSpec spec{.observation = Space::box({6}, {-1, -1, -1, -1, -shoulder, -elbow},
                                                 {1, 1, 1, 1, shoulder, elbow}),
                       .action = Space::discrete(3),
                       .time_limit = 500};
    return builtin_resident_env(spec, Acrobot{}, load_module, "troupe_step_acrobot");
  });
}

}  // namespace troupe
