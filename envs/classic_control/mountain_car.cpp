// Moore's mountain car (1990), with the constants of Gymnasium's MountainCar-v0 and
// MountainCarContinuous-v0.
#include <algorithm>
#include <cmath>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

struct CarState {
  double position, velocity;
};

class MountainCar final : public EnvironmentWith<CarState> {
 public:
  MountainCar(bool continuous, double goal_velocity)
      : continuous_(continuous), goal_velocity_(goal_velocity) {}

  static EnvSpec spec(bool continuous) {
    return {.observation = Space::box({2}, {kLeftEnd, -kTopSpeed}, {kRightEnd, kTopSpeed}),
            .action = continuous ? Space::box({1}, {-1}, {1}) : Space::discrete(3),
            .time_limit = continuous ? 999 : 200};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {random.uniform(-0.6, -0.4), 0};
    observation.set({state_.position, state_.velocity});
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    auto& [position, velocity] = state_;
    const double throttle = continuous_ ? double{action.values[0]} : action.choices[0] - 1;
    const double engine = throttle * (continuous_ ? 0.0015 : 0.001);
    velocity =
        std::clamp(velocity + (engine - 0.0025 * std::cos(3 * position)), -kTopSpeed, kTopSpeed);
    position = std::clamp(position + velocity, kLeftEnd, kRightEnd);
    if (position == kLeftEnd && velocity < 0) velocity = 0;
    const bool arrived = position >= goal() && velocity >= goal_velocity_;
    observation.set({position, velocity});
    if (!continuous_) return {.reward = -1, .terminated = arrived};
    return {.reward = (arrived ? 100 : 0) - 0.1 * throttle * throttle, .terminated = arrived};
  }

  Picture render() const override {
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
    const double x = state_.position;
    drawing.line(above_road(x - 0.04, 0.055), above_road(x + 0.04, 0.055), 0.05, blue);
    for (const double side : {-0.035, 0.035})
      drawing.disc(above_road(x + side, 0.023), 0.018, dark);
    return drawing.shown_for(1.0 / 30);
  }

 private:
  static constexpr double kLeftEnd = -1.2;
  static constexpr double kRightEnd = 0.6;
  static constexpr double kTopSpeed = 0.07;

  double goal() const { return continuous_ ? 0.45 : 0.5; }

  bool continuous_;
  double goal_velocity_;
};

Registry::EnvMaker mountain_car(bool continuous) {
  return [=](const Options& options) {
    const double goal_velocity =
        options.number("goal_velocity", 0, {-0.07, 0.07}, "the least speed at the flag");
    return EnvFactory::of(MountainCar::spec(continuous),
                          [=] { return std::make_unique<MountainCar>(continuous, goal_velocity); });
  };
}

}  // namespace

void add_mountain_cars(Registry& registry) {
  registry.add_env("MountainCar-v0", "rock a weak car up a hill; -1 a step", mountain_car(false));
  registry.add_env("MountainCarContinuous-v0", "rock a weak car up a hill; 100 less the fuel",
                   mountain_car(true));
}

}  // namespace troupe
