// The two-link acrobot of Sutton and Barto's book, with the constants of Gymnasium's Acrobot-v1:
// both links have a mass, length and moment of inertia of 1, and their centre of mass halfway.
#pragma once

#include <array>
#include <numbers>

#include "troupe/resident.h"

namespace troupe {

struct Acrobot {
  /// The shoulder's angle from hanging down, the elbow's angle, and the speeds of both.
  using Joints = std::array<double, 4>;
  using State = Joints;

  TROUPE_HOST_DEVICE static void reset(State& state, Random& random,
                                       ResidentObservation observation) {
    for (double& value : state) value = static_cast<float>(random.uniform(-0.1, 0.1));
    show(state, observation);
  }

  TROUPE_HOST_DEVICE static ResidentOutcome step(State& state, Action action, Random& /*random*/,
                                                 ResidentObservation observation) {
    const auto [shoulder, elbow, shoulder_speed, elbow_speed] =
        integrate(state, action.choices[0] - 1);
    state = {std::remainder(shoulder, kTurn), std::remainder(elbow, kTurn),
             clamped(shoulder_speed, -kShoulderLimit, kShoulderLimit),
             clamped(elbow_speed, -kElbowLimit, kElbowLimit)};
    show(state, observation);
    const bool raised = -std::cos(shoulder) - std::cos(shoulder + elbow) > 1;
    return {.reward = raised ? 0.0 : -1.0, .terminated = raised};
  }

  static Picture render(const State& state);

  static constexpr double kTurn = 2 * std::numbers::pi;
  static constexpr double kShoulderLimit = 2 * kTurn;
  static constexpr double kElbowLimit = 4.5 * kTurn;
  static constexpr double kGravity = 9.8;
  static constexpr double kTimeStep = 0.2;

  TROUPE_HOST_DEVICE static Joints rates(const Joints& joints, double torque) {
    const auto [shoulder, elbow, shoulder_speed, elbow_speed] = joints;
    const double bend = std::cos(elbow);
    const double coupling = 0.5 * std::sin(elbow);
    const double total_inertia = 3.5 + bend;
    const double shared_inertia = 1.25 + 0.5 * bend;
    const double elbow_load = 0.5 * kGravity * std::sin(shoulder + elbow);
    const double shoulder_load = -coupling * elbow_speed * (elbow_speed + 2 * shoulder_speed) +
                                 1.5 * kGravity * std::sin(shoulder) + elbow_load;
    const double elbow_acceleration = (torque + shared_inertia / total_inertia * shoulder_load -
                                       coupling * shoulder_speed * shoulder_speed - elbow_load) /
                                      (1.25 - shared_inertia * shared_inertia / total_inertia);
    return {shoulder_speed, elbow_speed,
            -(shared_inertia * elbow_acceleration + shoulder_load) / total_inertia,
            elbow_acceleration};
  }

  /// One step of the classical Runge-Kutta method.
  TROUPE_HOST_DEVICE static Joints integrate(const Joints& state, double torque) {
    const auto moved = [](Joints joints, const Joints& rate, double time) {
      for (std::size_t i = 0; i < joints.size(); ++i) joints[i] += time * rate[i];
      return joints;
    };
    const Joints first = rates(state, torque);
    const Joints second = rates(moved(state, first, kTimeStep / 2), torque);
    const Joints third = rates(moved(state, second, kTimeStep / 2), torque);
    const Joints fourth = rates(moved(state, third, kTimeStep), torque);
    return moved(state, moved(moved(moved(first, second, 2), third, 2), fourth, 1), kTimeStep / 6);
  }

  TROUPE_HOST_DEVICE static void show(const State& state, ResidentObservation observation) {
    const auto [shoulder, elbow, shoulder_speed, elbow_speed] = state;
    observation.set(std::cos(shoulder), std::sin(shoulder), std::cos(elbow), std::sin(elbow),
                    shoulder_speed, elbow_speed);
  }
};

}  // namespace troupe
