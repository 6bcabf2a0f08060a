#include <cmath>

#include "troupe/registry.h"

using namespace troupe;

// Walk to the origin. The whole state is one double, which the base class saves and loads.
class Homing : public EnvironmentWith<double> {
  void reset(Random& random, Observation observation) override {
    state_ = random.uniform(-1, 1);
    observation.set({state_});
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    state_ += action.values[0];
    observation.set({state_});
    return {.reward = -std::abs(state_), .terminated = std::abs(state_) < 0.01};
  }
};

void add_homing(Registry& registry) {
  registry.add_env("Homing-v0", "walk to the origin", [](const Options& options) {
    const double stride = options.number("stride", 0.1, {0.01, 1}, "the longest step");
    const EnvSpec spec{.observation = Space::box({1}, {-INFINITY}, {INFINITY}),
                       .action = Space::box({1}, {-stride}, {stride}),
                       .time_limit = 50};
    return EnvFactory::of(spec, [] { return std::make_unique<Homing>(); });
  });
}
