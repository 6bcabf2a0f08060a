// Two players move their paddles at the same time, and the first to three points wins. The ball
// gets faster with each hit, so that every rally ends.
#include <algorithm>
#include <array>
#include <cmath>

#include "builtin_envs.h"
#include "drawing.h"
#include "troupe/game.h"

namespace troupe {
namespace {

/// The court reaches from -1 to 1 in x, and half as far in y.
struct Court {
  double x, y, dx, dy;  ///< The ball.
  std::array<double, 2> paddles;
  std::array<int, 2> points;
  int hits;
};

class PaddleMatch final : public GameWith<Court> {
 public:
  static GameSpec spec() {
    const Space seen = Space::box({6}, {-1}, {1}), moves = Space::discrete(3);  // stay, up, down
    return {.players = {{"left", seen, moves}, {"right", seen, moves}},
            .time_limit = 2000,
            .metrics = {"hits"}};
  }

  void reset(Random& random, Turn& turn) override {
    state_ = {};
    serve(random);
    for (const int player : {0, 1}) turn.acts(player);
  }

  void step(Moves moves, Random& random, Turn& turn) override {
    for (const int player : {0, 1}) {
      const double way = std::array{0, 1, -1}[moves[player].choices[0]];
      state_.paddles[player] =
          std::clamp(state_.paddles[player] + kPaddleSpeed * way, kPaddle - kWall, kWall - kPaddle);
      turn.acts(player);
    }
    state_.x += state_.dx;
    state_.y += state_.dy;
    if (std::abs(state_.y) > kWall) {
      state_.y = std::copysign(2 * kWall, state_.y) - state_.y;
      state_.dy = -state_.dy;
    }
    if (std::abs(state_.x) < 1) return;

    const int receiver = state_.x > 0 ? 1 : 0;
    const double offset = (state_.y - state_.paddles[receiver]) / kPaddle;
    if (std::abs(offset) <= 1) {
      ++state_.hits;
      state_.x = std::copysign(1, state_.x);
      state_.dx = std::clamp(-1.1 * state_.dx, -kFastest, kFastest);
      state_.dy = offset * std::abs(state_.dx);
      return;
    }
    turn.pay(receiver, -1);
    turn.pay(1 - receiver, 1);
    if (++state_.points[1 - receiver] == 3) turn.end();
    serve(random);
  }

  /// Both see the court as from the left, so that they can share a policy.
  void observe(int player, Observation observation) const override {
    const double way = player == 0 ? 1 : -1;
    observation.set({way * state_.x, state_.y / kWall, way * state_.dx / kFastest,
                     state_.dy / kFastest, state_.paddles[player] / kWall,
                     state_.paddles[1 - player] / kWall});
  }

  void metrics(std::span<double> values) const override { values[0] = state_.hits; }

  Picture render() const override {
    using enum Drawing::Ink;
    Drawing drawing(480, 240, {0, 0}, 2.2);
    drawing.box({0, 0}, 0.01, 2 * kWall, faint);
    drawing.box({-1.04, state_.paddles[0]}, 0.04, 2 * kPaddle, blue);
    drawing.box({1.04, state_.paddles[1]}, 0.04, 2 * kPaddle, orange);
    drawing.disc({state_.x, state_.y}, 0.02, dark);
    return drawing.shown_for(0.05);
  }

 private:
  static constexpr double kWall = 0.5, kPaddle = 0.12;  // halves of the heights
  static constexpr double kPaddleSpeed = 0.05, kServe = 0.08, kFastest = 0.4;

  void serve(Random& random) {
    state_.x = 0;
    state_.y = random.uniform(-kWall, kWall);
    state_.dx = random.below(2) == 0 ? -kServe : kServe;
    state_.dy = random.uniform(-kServe / 2, kServe / 2);
  }
};

}  // namespace

void add_paddle_match(Registry& registry) {
  registry.add_env("PaddleMatch-v0", "two players with paddles, to three points; 1 or -1 a point",
                   [](const Options&) {
                     return game_env(PaddleMatch::spec(),
                                     [] { return std::make_unique<PaddleMatch>(); });
                   });
}

}  // namespace troupe
