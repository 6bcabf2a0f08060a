// An environment: steer a point to the origin. Troupe sees to resets, time limits and seeds.
#include <algorithm>
#include <cmath>

#include "troupe/plugin.h"

using namespace troupe;

namespace {

struct Point {
  double x, y;
};

// The base class saves and loads `state_`, so that a run resumes exactly.
class Homing final : public EnvironmentWith<Point> {
 public:
  explicit Homing(double radius) : radius_(radius) {}

  void reset(Random& random, Observation observation) override {
    state_ = {random.uniform(-1, 1), random.uniform(-1, 1)};
    observation.set({state_.x, state_.y});
  }

  // A discrete action would be in `action.choices`.
  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    state_.x = std::clamp(state_.x + action.values[0], -1.0, 1.0);
    state_.y = std::clamp(state_.y + action.values[1], -1.0, 1.0);
    observation.set({state_.x, state_.y});
    return {.reward = -distance(), .terminated = distance() < radius_};
  }

  // At the end of an episode, one value for each name in the spec.
  void metrics(std::span<double> values) const override { values[0] = distance() < radius_; }

 private:
  double distance() const { return std::hypot(state_.x, state_.y); }

  double radius_;
};

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_env("my_env", "steer a point to the origin", [](const Options& options) {
    // Reading an option declares it: it is then checked, listed and saved with the run.
    const double radius = options.number("radius", 0.1, {0.001, 1}, "how near counts as there");
    const EnvSpec spec{.observation = Space::box({2}, {-1}, {1}),
                       .action = Space::box({2}, {-0.1}, {0.1}),
                       .time_limit = 50,
                       .metrics = {"arrived"}};
    return EnvFactory::of(spec, [=] { return std::make_unique<Homing>(radius); });
  });
}
