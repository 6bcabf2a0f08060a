#include "classic_control/mountain_car.h"

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {

Picture MountainCar::render(const State& state) const {
  using enum Drawing::Ink;
  const auto above_road = [](double x, double height) {
    const double slope = std::atan(1.05 * std::cos(3 * x));
    return Drawing::Point{x - height * std::sin(slope),
                          0.35 * std::sin(3 * x) + height * std::cos(slope)};
  };
  Drawing drawing(480, 280, {-0.3, 0.08}, 1.9);
  for (int piece = 0; piece < 90; ++piece) {
    const double from = kLeftEnd + 0.02 * piece;
    drawing.line(above_road(from, 0), above_road(from + 0.02, 0), 0.01, dark);
  }
  const auto [flag_x, flag_y] = above_road(goal(), 0);
  drawing.box({flag_x + 0.04, flag_y + 0.14}, 0.08, 0.05, green);
  drawing.line({flag_x, flag_y}, {flag_x, flag_y + 0.165}, 0.008, dark);
  const double x = state.position;
  drawing.line(above_road(x - 0.04, 0.055), above_road(x + 0.04, 0.055), 0.05, blue);
  for (const double side : {-0.035, 0.035}) drawing.disc(above_road(x + side, 0.023), 0.018, dark);
  return drawing.shown_for(1.0 / 30);
}

void add_mountain_cars(Registry& registry, ModuleLoader load_module) {
  const auto car = [=](bool continuous) {
    return [=](const Options& options) {
      const MountainCar rules{continuous, options.number("goal_velocity", 0, {-0.07, 0.07},
                                                         "the least speed at the flag")};
      const EnvSpec spec{
          .observation = Space::box({2}, {MountainCar::kLeftEnd, -MountainCar::kTopSpeed},
                                    {MountainCar::kRightEnd, MountainCar::kTopSpeed}),
          .action = continuous ? Space::box({1}, {-1}, {1}) : Space::discrete(3),
          .time_limit = continuous ? 999 : 200};
      return builtin_resident_env(spec, rules, load_module, "troupe_step_mountain_car");
    };
  };
  registry.add_env("MountainCar-v0", "rock a weak car up a hill; -1 a step", car(false));
  registry.add_env("MountainCarContinuous-v0", "rock a weak car up a hill; 100 less the fuel",
                   car(true));
}

}  // namespace troupe
