// A paddle keeps a ball in play against a wall of bricks. There is one life.
#pragma once

#include "troupe/resident.h"

namespace troupe {

/// Its observation is the state itself. The game with pixels calls `start` and `move`.
struct BrickBreaker {
  struct State {
    double x, y, dx, dy;  ///< The ball.
    double paddle;
    std::uint64_t bricks;  ///< A bit for each that stands, row by row.
  };

  TROUPE_HOST_DEVICE static void reset(State& state, Random& random,
                                       ResidentObservation observation) {
    state = start(random);
    show(state, observation.values);
  }

  TROUPE_HOST_DEVICE static ResidentOutcome step(State& state, Action action, Random& random,
                                                 ResidentObservation observation) {
    const ResidentOutcome outcome = move(state, action.choices[0], random);
    show(state, observation.values);
    return outcome;
  }

  static constexpr void metrics(const State& state, std::span<double> values) {
    values[0] = state.bricks == 0 ? 1 : 0;
  }
  static Picture render(const State& state);

  static constexpr State start(Random& random) {
    return {.x = random.uniform(0.1, 0.9),
            .y = 0.45,
            .dx = random.uniform(-kWidest / 2, kWidest / 2),
            .dy = kBallSpeed,
            .paddle = 0.5,
            .bricks = (std::uint64_t{1} << (kRows * kColumns)) - 1};
  }

  /// The choices are to stay, to go left and to go right.
  TROUPE_HOST_DEVICE static ResidentOutcome move(State& state, int choice, Random& random) {
    const double shift = kPaddleSpeed * (choice == 0 ? 0 : 2 * choice - 3);
    state.paddle = clamped(state.paddle + shift, kPaddle, 1 - kPaddle);
    advance(state.x, state.dx, 1 - kBall);
    advance(state.y, state.dy, 1);
    const bool broke = hit_brick(state);
    const bool lost = state.y >= kFloor && !hit_paddle(state, random);
    return {.reward = broke ? 1.0 : 0.0, .terminated = lost || state.bricks == 0};
  }

  static constexpr int kRows = 3;
  static constexpr int kColumns = 7;
  static constexpr double kWallTop = 3.0 / 21;
  static constexpr double kBrickHeight = 2.0 / 21;
  static constexpr double kBall = 0.025;  // half of its side
  static constexpr double kPaddle = 0.1;  // half of its width
  static constexpr double kFloor = 0.91;  // where the ball meets the paddle
  static constexpr double kBallSpeed = 0.045;
  static constexpr double kWidest = 0.05;
  static constexpr double kPaddleSpeed = 0.06;

  /// Moves along one axis, bouncing off both ends.
  static constexpr void advance(double& position, double& speed, double far_end) {
    position += speed;
    const double inside = clamped(position, kBall, far_end);
    if (inside == position) return;
    position = 2 * inside - position;
    speed = -speed;
  }

  TROUPE_HOST_DEVICE static bool hit_brick(State& state) {
    const auto row = static_cast<int>(std::floor((state.y - kWallTop) / kBrickHeight));
    if (row < 0 || row >= kRows) return false;
    const std::uint64_t brick = std::uint64_t{1}
                                << (row * kColumns + static_cast<int>(state.x * kColumns));
    if ((state.bricks & brick) == 0) return false;
    state.bricks &= ~brick;
    state.dy = -state.dy;
    return true;
  }

  /// A little noise keeps the ball out of cycles that would never reach the last bricks.
  TROUPE_HOST_DEVICE static bool hit_paddle(State& state, Random& random) {
    const double offset = (state.x - state.paddle) / (kPaddle + kBall);
    if (std::abs(offset) > 1) return false;
    state.y = kFloor;
    state.dx = kWidest * (0.9 * offset + random.uniform(-0.1, 0.1));
    state.dy = -kBallSpeed;
    return true;
  }

  static constexpr void show(const State& state, std::span<float> values) {
    const double moving[] = {state.x, state.y, state.dx, state.dy, state.paddle};
    float* to = values.data();
    for (const double value : moving) *to++ = static_cast<float>(value);
    for (int brick = 0; brick < kRows * kColumns; ++brick)
      *to++ = static_cast<float>(state.bricks >> brick & 1);
  }
};

}  // namespace troupe
