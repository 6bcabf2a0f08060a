// The cart-pole of Barto, Sutton and Anderson (1983), with the constants of Gymnasium's
// CartPole-v1.
#include <cmath>
#include <numbers>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

struct CartPoleState {
  double position, velocity, angle, spin;
};

class CartPole final : public EnvironmentWith<CartPoleState> {
 public:
  static EnvSpec spec() {
    const double any = INFINITY;
    return {.observation = Space::box({4}, {-2 * kTrackEnd, -any, -2 * kFallen, -any},
                                      {2 * kTrackEnd, any, 2 * kFallen, any}),
            .action = Space::discrete(2),
            .time_limit = 500};
  }

  void reset(Random& random, Observation observation) override {
    const auto small = [&] { return random.uniform(-0.05, 0.05); };
    state_ = {small(), small(), small(), small()};
    show(observation);
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    auto& [position, velocity, angle, spin] = state_;
    const double force = kForce * (2 * action.choices[0] - 1);  // a branch here is a coin toss
    const double sine = std::sin(angle);
    const double cosine = std::cos(angle);
    const double push = (force + kPoleMass * kHalfLength * spin * spin * sine) * (1 / kTotalMass);
    const double angular_acceleration = (kGravity * sine - cosine * push) /
                                        (kHalfLength * (4.0 / 3.0 - kPoleShare * cosine * cosine));
    const double acceleration = push - kPoleShare * kHalfLength * angular_acceleration * cosine;

    position += kTimeStep * velocity;
    velocity += kTimeStep * acceleration;
    angle += kTimeStep * spin;
    spin += kTimeStep * angular_acceleration;
    show(observation);
    return {.reward = 1, .terminated = std::abs(position) > kTrackEnd || std::abs(angle) > kFallen};
  }

  Picture render() const override {
    using enum Drawing::Ink;
    const double x = state_.position, length = 2 * kHalfLength;
    Drawing drawing(560, 200, {0, 0.45}, 5.6);
    drawing.line({-kTrackEnd, -0.24}, {kTrackEnd, -0.24}, 0.04, faint);
    drawing.box({x, -0.02}, 0.5, 0.24, blue);
    for (const double side : {-0.15, 0.15}) drawing.disc({x + side, -0.15}, 0.07, dark);
    drawing.line({x, 0.05},
                 {x + length * std::sin(state_.angle), 0.05 + length * std::cos(state_.angle)},
                 0.08, orange);
    drawing.disc({x, 0.05}, 0.025, dark);
    return drawing.shown_for(kTimeStep);
  }

 private:
  static constexpr double kGravity = 9.8;
  static constexpr double kPoleMass = 0.1;
  static constexpr double kTotalMass = 1.1;
  static constexpr double kPoleShare = kPoleMass / kTotalMass;
  static constexpr double kHalfLength = 0.5;
  static constexpr double kForce = 10;
  static constexpr double kTimeStep = 0.02;
  static constexpr double kTrackEnd = 2.4;
  static constexpr double kFallen = 12 * std::numbers::pi / 180;

  void show(Observation observation) const {
    observation.set({state_.position, state_.velocity, state_.angle, state_.spin});
  }
};

}  // namespace

void add_cartpole(Registry& registry) {
  registry.add_env("CartPole-v1", "balance a pole on a cart; 1 a step", [](const Options&) {
    return EnvFactory::of(CartPole::spec(), [] { return std::make_unique<CartPole>(); });
  });
}

}  // namespace troupe
