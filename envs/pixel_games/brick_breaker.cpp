// A paddle keeps a ball in play against a wall of bricks. There is one life.
#include <algorithm>
#include <cmath>

#include "builtin_envs.h"
#include "pixel_games/canvas.h"

namespace troupe {
namespace {

struct BreakerState {
  double x, y, dx, dy;  ///< The ball.
  double paddle;
  std::uint64_t bricks;  ///< A bit for each that stands, row by row.
};

class BrickBreaker final : public EnvironmentWith<BreakerState> {
 public:
  explicit BrickBreaker(int side) : side_(side) {}

  static EnvSpec spec(int side) {
    return {.observation = Canvas::space(side),
            .action = Space::discrete(3),  // stay, left, right
            .time_limit = 2000,
            .metrics = {"cleared"}};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {.x = random.uniform(0.1, 0.9),
              .y = 0.45,
              .dx = random.uniform(-kWidest / 2, kWidest / 2),
              .dy = kBallSpeed,
              .paddle = 0.5,
              .bricks = (std::uint64_t{1} << (kRows * kColumns)) - 1};
    show(observation);
  }

  Outcome step(Action action, Random& random, Observation observation) override {
    const int choice = action.choices[0];
    const double move = choice == 0 ? 0 : choice == 1 ? -kPaddleSpeed : kPaddleSpeed;
    state_.paddle = std::clamp(state_.paddle + move, kPaddle, 1 - kPaddle);

    advance(state_.x, state_.dx, 1 - kBall);
    advance(state_.y, state_.dy, 1);
    const bool broke = hit_brick();
    const bool lost = state_.y >= kFloor && !hit_paddle(random);
    show(observation);
    return {.reward = broke ? 1.0 : 0.0, .terminated = lost || state_.bricks == 0};
  }

  void metrics(std::span<double> values) const override { values[0] = state_.bricks == 0 ? 1 : 0; }

 private:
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
  static void advance(double& position, double& speed, double far_end) {
    position += speed;
    const double inside = std::clamp(position, kBall, far_end);
    if (inside == position) return;
    position = 2 * inside - position;
    speed = -speed;
  }

  bool hit_brick() {
    const auto row = static_cast<int>(std::floor((state_.y - kWallTop) / kBrickHeight));
    if (row < 0 || row >= kRows) return false;
    const std::uint64_t brick = std::uint64_t{1}
                                << (row * kColumns + static_cast<int>(state_.x * kColumns));
    if ((state_.bricks & brick) == 0) return false;
    state_.bricks &= ~brick;
    state_.dy = -state_.dy;
    return true;
  }

  /// A little noise keeps the ball out of cycles that would never reach the last bricks.
  bool hit_paddle(Random& random) {
    const double offset = (state_.x - state_.paddle) / (kPaddle + kBall);
    if (std::abs(offset) > 1) return false;
    state_.y = kFloor;
    state_.dx = kWidest * (0.9 * offset + random.uniform(-0.1, 0.1));
    state_.dy = -kBallSpeed;
    return true;
  }

  void show(Observation observation) const {
    Canvas canvas(observation, side_);
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) {
        if ((state_.bricks >> (row * kColumns + column) & 1) == 0) continue;
        canvas.draw((column + 0.5) / kColumns, kWallTop + (row + 0.5) * kBrickHeight,
                    0.45 / kColumns, 0.4 * kBrickHeight, 0.4);
      }
    }
    canvas.draw(state_.paddle, kFloor + 2 * kBall, kPaddle, kBall, 0.8);
    canvas.draw(state_.x, state_.y, kBall, kBall, 1);
  }

  int side_;
};

}  // namespace

void add_brick_breaker(Registry& registry) {
  add_pixel_game(registry, "BrickBreaker", "break 21 bricks with one ball; 1 a brick",
                 [](int side) {
                   return EnvFactory::of(BrickBreaker::spec(side),
                                         [=] { return std::make_unique<BrickBreaker>(side); });
                 });
}

}  // namespace troupe
