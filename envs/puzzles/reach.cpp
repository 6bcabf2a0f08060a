// A point moves in a cube, and is paid -1 for each step that does not end at its goal. It seldom
// gets there by chance, so this is a task for hindsight replay.
#include <algorithm>
#include <array>
#include <cmath>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

struct Arm {
  std::array<float, 3> position, goal;
};

class Reach final : public EnvironmentWith<Arm> {
 public:
  explicit Reach(double tolerance) : tolerance_(tolerance) {}

  static EnvSpec spec(double tolerance) {
    const Space place = Space::box({3}, {-1}, {1});
    return {.observation = Space::dict({{"achieved_goal", place}, {"desired_goal", place}}),
            .action = Space::box({3}, {-1}, {1}),
            .time_limit = 50,
            .metrics = {"success"},
            .judge_goal = std::bind_front(judge, tolerance)};
  }

  void reset(Random& random, Observation observation) override {
    for (auto* place : {&state_.position, &state_.goal})
      std::ranges::generate(*place, [&] { return static_cast<float>(random.uniform(-0.8, 0.8)); });
    observe(observation);
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    for (std::size_t axis = 0; axis < 3; ++axis)
      state_.position[axis] =
          std::clamp(state_.position[axis] + 0.2F * action.values[axis], -1.0F, 1.0F);
    observe(observation);
    return judge(tolerance_, state_.position, state_.goal);
  }

  void metrics(std::span<double> values) const override {
    values[0] = 1 + judge(tolerance_, state_.position, state_.goal).reward;
  }

  /// It is seen from above and from the side.
  Picture render() const override {
    Drawing drawing(480, 240, {0, 0}, 4.6);
    for (const int up : {1, 2}) {
      const double middle = up == 1 ? -1.15 : 1.15;
      drawing.box({middle, 0}, 2, 2, Drawing::Ink::faint);
      drawing.disc({middle + state_.goal[0], state_.goal[up]}, tolerance_, Drawing::Ink::green);
      drawing.disc({middle + state_.position[0], state_.position[up]}, 0.05, Drawing::Ink::blue);
    }
    return drawing.shown_for(0.1);
  }

 private:
  static Outcome judge(double tolerance, std::span<const float> at, std::span<const float> goal) {
    return {.reward = std::hypot(at[0] - goal[0], at[1] - goal[1], at[2] - goal[2]) <= tolerance
                          ? 0.0
                          : -1.0};
  }

  void observe(Observation observation) const {
    std::ranges::copy(state_.position, observation.field<float>(0).begin());
    std::ranges::copy(state_.goal, observation.field<float>(1).begin());
  }

  double tolerance_;
};

}  // namespace

void add_reach(Registry& registry) {
  registry.add_env("Reach-v0", "move a point to a goal in a cube; -1 for each step away from it",
                   [](const Options& options) {
                     const double tolerance =
                         options.number("tolerance", 0.1, {0.001, 2}, "how near counts as there");
                     return EnvFactory::of(Reach::spec(tolerance),
                                           [=] { return std::make_unique<Reach>(tolerance); });
                   });
}

}  // namespace troupe
