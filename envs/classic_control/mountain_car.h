// Moore's mountain car (1990), with the constants of Gymnasium's MountainCar-v0 and
// MountainCarContinuous-v0.
#pragma once

#include "troupe/resident.h"

namespace troupe {

struct MountainCar {
  struct State {
    double position, velocity;
  };

  TROUPE_HOST_DEVICE static void reset(State& state, Random& random,
                                       ResidentObservation observation) {
    state = {random.uniform(-0.6, -0.4), 0};
    observation.set(state.position, state.velocity);
  }

  TROUPE_HOST_DEVICE ResidentOutcome step(State& state, Action action, Random& /*random*/,
                                          ResidentObservation observation) const {
    auto& [position, velocity] = state;
    const double throttle = continuous ? double{action.values[0]} : action.choices[0] - 1;
    const double engine = throttle * (continuous ? 0.0015 : 0.001);
    velocity =
        clamped(velocity + (engine - 0.0025 * std::cos(3 * position)), -kTopSpeed, kTopSpeed);
    position = clamped(position + velocity, kLeftEnd, kRightEnd);
    if (position == kLeftEnd && velocity < 0) velocity = 0;
    const bool arrived = position >= goal() && velocity >= goal_velocity;
    observation.set(position, velocity);
    if (!continuous) return {.reward = -1, .terminated = arrived};
    return {.reward = (arrived ? 100 : 0) - 0.1 * throttle * throttle, .terminated = arrived};
  }

  Picture render(const State& state) const;

  constexpr double goal() const { return continuous ? 0.45 : 0.5; }

  static constexpr double kLeftEnd = -1.2;
  static constexpr double kRightEnd = 0.6;
  static constexpr double kTopSpeed = 0.07;

  bool continuous;
  double goal_velocity;
};

}  // namespace troupe
