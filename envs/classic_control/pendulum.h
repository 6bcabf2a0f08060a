// A rod of unit mass and length with a weak motor, with the constants of Gymnasium's Pendulum-v1.
#pragma once

#include <numbers>

#include "troupe/resident.h"

namespace troupe {

struct Pendulum {
  struct State {
    double angle;  ///< From upright.
    double spin;
  };

  TROUPE_HOST_DEVICE static void reset(State& state, Random& random,
                                       ResidentObservation observation) {
    state = {random.uniform(-std::numbers::pi, std::numbers::pi), random.uniform(-1, 1)};
    observation.set(std::cos(state.angle), std::sin(state.angle), state.spin);
  }

  TROUPE_HOST_DEVICE ResidentOutcome step(State& state, Action action, Random& /*random*/,
                                          ResidentObservation observation) const {
    auto& [angle, spin] = state;
    const double torque = action.values[0];
    const double tilt = std::remainder(angle, 2 * std::numbers::pi);
    const double cost = tilt * tilt + 0.1 * spin * spin + 0.001 * torque * torque;
    spin = clamped(spin + (1.5 * gravity * std::sin(angle) + 3 * torque) * kTimeStep, -kTopSpin,
                   kTopSpin);
    angle += spin * kTimeStep;
    observation.set(std::cos(angle), std::sin(angle), spin);
    return {.reward = -cost};
  }

  static Picture render(const State& state);

  static constexpr double kTopSpin = 8;
  static constexpr double kTimeStep = 0.05;

  double gravity;
};

}  // namespace troupe
