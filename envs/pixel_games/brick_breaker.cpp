#include "pixel_games/brick_breaker.h"

#include "builtin_envs.h"
#include "drawing.h"
#include "pixel_games/canvas.h"

namespace troupe {
namespace {

/// Calls `draw(x, y, half the width, half the height, brightness)` for each thing, with y down.
template <class Draw>
void draw_bricks(const BrickBreaker::State& state, Draw draw) {
  using Game = BrickBreaker;
  for (int row = 0; row < Game::kRows; ++row) {
    for (int column = 0; column < Game::kColumns; ++column) {
      if ((state.bricks >> (row * Game::kColumns + column) & 1) == 0) continue;
      draw((column + 0.5) / Game::kColumns, Game::kWallTop + (row + 0.5) * Game::kBrickHeight,
           0.45 / Game::kColumns, 0.4 * Game::kBrickHeight, 0.4);
    }
  }
  draw(state.paddle, Game::kFloor + 2 * Game::kBall, Game::kPaddle, Game::kBall, 0.8);
  draw(state.x, state.y, Game::kBall, Game::kBall, 1);
}

EnvSpec breaker_spec(Space observation) {
  return {.observation = std::move(observation),
          .action = Space::discrete(3),
          .time_limit = 2000,
          .metrics = {"cleared"}};
}

class BreakerInPixels final : public EnvironmentWith<BrickBreaker::State> {
 public:
  explicit BreakerInPixels(int side) : side_(side) {}

  void reset(Random& random, Observation observation) override {
    state_ = BrickBreaker::start(random);
    show(observation);
  }

  Outcome step(Action action, Random& random, Observation observation) override {
    const ResidentOutcome outcome = BrickBreaker::move(state_, action.choices[0], random);
    show(observation);
    return {outcome.reward, outcome.terminated};
  }

  void metrics(std::span<double> values) const override { BrickBreaker::metrics(state_, values); }

 private:
  void show(Observation observation) const {
    Canvas canvas(observation, side_);
    draw_bricks(state_, [&](auto... box) { canvas.draw(box...); });
  }

  int side_;
};

}  // namespace

Picture BrickBreaker::render(const State& state) {
  using enum Drawing::Ink;
  Drawing drawing(280, 280, {0.5, 0.5}, 1);
  draw_bricks(state, [&](double x, double y, double across, double down, double brightness) {
    drawing.box({x, 1 - y}, 2 * across, 2 * down,
                brightness < 0.5 ? orange
                : brightness < 1 ? blue
                                 : dark);
  });
  return drawing.shown_for(0.05);
}

void add_brick_breaker(Registry& registry, ModuleLoader load_module) {
  add_pixel_game(registry, "BrickBreaker", "break 21 bricks with one ball; 1 a brick",
                 [](int side) {
                   return EnvFactory::of(breaker_spec(Canvas::space(side)),
                                         [=] { return std::make_unique<BreakerInPixels>(side); });
                 });
  registry.add_env("BrickBreakerState-v0",
                   "the same, seen as the ball, the paddle and a flag for each brick",
                   [=](const Options&) {
                     const Space state =
                         Space::box({5 + BrickBreaker::kRows * BrickBreaker::kColumns}, {-1}, {1});
                     return builtin_resident_env(breaker_spec(state), BrickBreaker{}, load_module,
                                                 "troupe_step_brick_breaker");
                   });
}

}  // namespace troupe
