// Two paddles and a ball. The agent has the right paddle, and the first to three points wins. The
// opponent is slower than a steep ball, so points come from hitting with the paddle's ends.
#include <algorithm>
#include <cmath>

#include "builtin_envs.h"
#include "pixel_games/canvas.h"

namespace troupe {
namespace {

struct DuelState {
  double x, y, dx, dy;     ///< The ball.
  double agent, opponent;  ///< The height of each paddle's centre.
  int agent_points, opponent_points;
};

class PaddleDuel final : public EnvironmentWith<DuelState> {
 public:
  explicit PaddleDuel(int side) : side_(side) {}

  static EnvSpec spec(int side) {
    return {.observation = Canvas::space(side),
            .action = Space::discrete(3),  // stay, up, down
            .time_limit = 2000,
            .metrics = {"win"}};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {.agent = 0.5, .opponent = 0.5};
    serve(random);
    show(observation);
  }

  Outcome step(Action action, Random& random, Observation observation) override {
    const int choice = action.choices[0];
    move_paddle(state_.agent, choice == 0 ? 0 : choice == 1 ? -kAgentSpeed : kAgentSpeed);
    const double aim = state_.dx < 0 ? state_.y : 0.5;
    move_paddle(state_.opponent,
                std::clamp(aim - state_.opponent, -kOpponentSpeed, kOpponentSpeed));

    const int point = move_ball(random);
    if (point != 0) {
      ++(point > 0 ? state_.agent_points : state_.opponent_points);
      serve(random);
    }
    show(observation);
    return {.reward = static_cast<double>(point),
            .terminated = std::max(state_.agent_points, state_.opponent_points) == kPointsToWin};
  }

  void metrics(std::span<double> values) const override {
    values[0] = state_.agent_points == kPointsToWin ? 1 : 0;
  }

 private:
  static constexpr int kPointsToWin = 3;
  static constexpr double kBall = 0.025;   // half of its side
  static constexpr double kPaddle = 0.09;  // half of its height
  static constexpr double kCourt = 0.41;   // from the middle to where the ball meets a paddle
  static constexpr double kBallSpeed = 0.05;
  static constexpr double kSteepest = 0.06;
  static constexpr double kAgentSpeed = 0.06;
  static constexpr double kOpponentSpeed = 0.025;

  static void move_paddle(double& paddle, double distance) {
    paddle = std::clamp(paddle + distance, kPaddle, 1 - kPaddle);
  }

  void serve(Random& random) {
    state_.x = 0.3;
    state_.y = random.uniform(0.1, 0.9);
    state_.dx = kBallSpeed;
    state_.dy = random.uniform(-kSteepest / 2, kSteepest / 2);
  }

  /// Gives 1 if the opponent missed, -1 if the agent did, and else 0.
  int move_ball(Random& random) {
    state_.x += state_.dx;
    state_.y += state_.dy;
    const double inside = std::clamp(state_.y, kBall, 1 - kBall);
    if (inside != state_.y) {
      state_.y = 2 * inside - state_.y;
      state_.dy = -state_.dy;
    }
    if (std::abs(state_.x - 0.5) < kCourt) return 0;

    const bool at_agent = state_.dx > 0;
    const double offset =
        (state_.y - (at_agent ? state_.agent : state_.opponent)) / (kPaddle + kBall);
    if (std::abs(offset) > 1) return at_agent ? -1 : 1;
    state_.x = 0.5 + std::copysign(kCourt, state_.dx);
    state_.dx = -state_.dx;
    state_.dy = kSteepest * (at_agent ? offset : random.uniform(-0.75, 0.75));
    return 0;
  }

  void show(Observation observation) const {
    Canvas canvas(observation, side_);
    canvas.draw(0.5 - kCourt - 2 * kBall, state_.opponent, kBall, kPaddle, 0.6);
    canvas.draw(0.5 + kCourt + 2 * kBall, state_.agent, kBall, kPaddle, 0.8);
    canvas.draw(state_.x, state_.y, kBall, kBall, 1);
  }

  int side_;
};

}  // namespace

void add_paddle_duel(Registry& registry) {
  add_pixel_game(registry, "PaddleDuel",
                 "get a ball past another paddle three times; 1 or -1 a point", [](int side) {
                   return EnvFactory::of(PaddleDuel::spec(side),
                                         [=] { return std::make_unique<PaddleDuel>(side); });
                 });
}

}  // namespace troupe
