// The two-link acrobot of Sutton and Barto's book, with the constants of Gymnasium's Acrobot-v1:
// both links have a mass, length and moment of inertia of 1, and their centre of mass halfway.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

/// The shoulder's angle from hanging down, the elbow's angle, and the speeds of both.
using Joints = std::array<double, 4>;

class Acrobot final : public EnvironmentWith<Joints> {
 public:
  static EnvSpec spec() {
    return {.observation = Space::box({6}, {-1, -1, -1, -1, -kShoulderLimit, -kElbowLimit},
                                      {1, 1, 1, 1, kShoulderLimit, kElbowLimit}),
            .action = Space::discrete(3),
            .time_limit = 500};
  }

  void reset(Random& random, Observation observation) override {
    for (double& value : state_) value = static_cast<float>(random.uniform(-0.1, 0.1));
    show(observation);
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    const auto [shoulder, elbow, shoulder_speed, elbow_speed] = integrate(action.choices[0] - 1);
    state_ = {std::remainder(shoulder, kTurn), std::remainder(elbow, kTurn),
              std::clamp(shoulder_speed, -kShoulderLimit, kShoulderLimit),
              std::clamp(elbow_speed, -kElbowLimit, kElbowLimit)};
    show(observation);
    const bool raised = -std::cos(shoulder) - std::cos(shoulder + elbow) > 1;
    return {.reward = raised ? 0.0 : -1.0, .terminated = raised};
  }

  Picture render() const override {
    using enum Drawing::Ink;
    const double upper = state_[0], lower = state_[0] + state_[1];
    const Drawing::Point elbow{std::sin(upper), -std::cos(upper)};
    Drawing drawing(300, 300, {0, 0}, 4.5);
    drawing.line({-2.1, 1}, {2.1, 1}, 0.03, green);
    drawing.line({0, 0}, elbow, 0.18, blue);
    drawing.line(elbow, {elbow.x + std::sin(lower), elbow.y - std::cos(lower)}, 0.18, orange);
    for (const Drawing::Point joint : {{0, 0}, elbow}) drawing.disc(joint, 0.05, dark);
    return drawing.shown_for(kTimeStep / 3);
  }

 private:
  static constexpr double kTurn = 2 * std::numbers::pi;
  static constexpr double kShoulderLimit = 2 * kTurn;
  static constexpr double kElbowLimit = 4.5 * kTurn;
  static constexpr double kGravity = 9.8;
  static constexpr double kTimeStep = 0.2;

  static Joints rates(const Joints& joints, double torque) {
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
  Joints integrate(double torque) const {
    const auto moved = [](Joints joints, const Joints& rate, double time) {
      for (std::size_t i = 0; i < joints.size(); ++i) joints[i] += time * rate[i];
      return joints;
    };
    const Joints first = rates(state_, torque);
    const Joints second = rates(moved(state_, first, kTimeStep / 2), torque);
    const Joints third = rates(moved(state_, second, kTimeStep / 2), torque);
    const Joints fourth = rates(moved(state_, third, kTimeStep), torque);
    return moved(state_, moved(moved(moved(first, second, 2), third, 2), fourth, 1), kTimeStep / 6);
  }

  void show(Observation observation) const {
    const auto [shoulder, elbow, shoulder_speed, elbow_speed] = state_;
    observation.set({std::cos(shoulder), std::sin(shoulder), std::cos(elbow), std::sin(elbow),
                     shoulder_speed, elbow_speed});
  }
};

}  // namespace

void add_acrobot(Registry& registry) {
  registry.add_env("Acrobot-v1", "swing a double pendulum up; -1 a step", [](const Options&) {
    return EnvFactory::of(Acrobot::spec(), [] { return std::make_unique<Acrobot>(); });
  });
}

}  // namespace troupe
