// A rod of unit mass and length with a weak motor, with the constants of Gymnasium's Pendulum-v1.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

struct PendulumState {
  double angle;  ///< From upright.
  double spin;
};

class Pendulum final : public EnvironmentWith<PendulumState> {
 public:
  explicit Pendulum(double gravity) : gravity_(gravity) {}

  static EnvSpec spec() {
    return {.observation = Space::box({3}, {-1, -1, -kTopSpin}, {1, 1, kTopSpin}),
            .action = Space::box({1}, {-2}, {2}),
            .time_limit = 200};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {random.uniform(-std::numbers::pi, std::numbers::pi), random.uniform(-1, 1)};
    show(observation);
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    auto& [angle, spin] = state_;
    const double torque = action.values[0];
    const double tilt = std::remainder(angle, 2 * std::numbers::pi);
    const double cost = tilt * tilt + 0.1 * spin * spin + 0.001 * torque * torque;
    spin = std::clamp(spin + (1.5 * gravity_ * std::sin(angle) + 3 * torque) * kTimeStep, -kTopSpin,
                      kTopSpin);
    angle += spin * kTimeStep;
    show(observation);
    return {.reward = -cost};
  }

  Picture render() const override {
    using enum Drawing::Ink;
    Drawing drawing(280, 280, {0, 0}, 2.6);
    drawing.line({0, 0}, {0, 1.15}, 0.02, faint);
    drawing.line({0, 0}, {-std::sin(state_.angle), std::cos(state_.angle)}, 0.16, orange);
    drawing.disc({0, 0}, 0.045, dark);
    return drawing.shown_for(kTimeStep);
  }

 private:
  static constexpr double kTopSpin = 8;
  static constexpr double kTimeStep = 0.05;

  void show(Observation observation) const {
    observation.set({std::cos(state_.angle), std::sin(state_.angle), state_.spin});
  }

  double gravity_;
};

}  // namespace

void add_pendulum(Registry& registry) {
  registry.add_env("Pendulum-v1", "swing a pendulum up and hold it", [](const Options& options) {
    const double gravity = options.number("g", 10, {0, 1000}, "gravity");
    return EnvFactory::of(Pendulum::spec(), [=] { return std::make_unique<Pendulum>(gravity); });
  });
}

}  // namespace troupe
