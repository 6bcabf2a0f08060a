// The cart-pole of Barto, Sutton and Anderson (1983), with the constants of Gymnasium's
// CartPole-v1.
#pragma once

#include <numbers>

#include "troupe/resident.h"

namespace troupe {

struct CartPole {
  struct State {
    double position, velocity, angle, spin;
  };

  TROUPE_HOST_DEVICE static void reset(State& state, Random& random,
                                       ResidentObservation observation) {
    const auto small = [&] { return random.uniform(-0.05, 0.05); };
    state = {small(), small(), small(), small()};
    observation.set(state.position, state.velocity, state.angle, state.spin);
  }

  TROUPE_HOST_DEVICE static ResidentOutcome step(State& state, Action action, Random& /*random*/,
                                                 ResidentObservation observation) {
    auto& [position, velocity, angle, spin] = state;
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
    observation.set(position, velocity, angle, spin);
    return {.reward = 1, .terminated = std::abs(position) > kTrackEnd || std::abs(angle) > kFallen};
  }

  static Picture render(const State& state);

  static constexpr double kGravity = 9.8;
  static constexpr double kPoleMass = 0.1;
  static constexpr double kTotalMass = 1.1;
  static constexpr double kPoleShare = kPoleMass / kTotalMass;
  static constexpr double kHalfLength = 0.5;
  static constexpr double kForce = 10;
  static constexpr double kTimeStep = 0.02;
  static constexpr double kTrackEnd = 2.4;
  static constexpr double kFallen = 12 * std::numbers::pi / 180;
};

}  // namespace troupe
