// An environment that can run on a GPU: steer a point to the origin.
#include <cmath>

#include "troupe/plugin.h"

using namespace troupe;

namespace {

// The members are the options, which all copies share. What changes goes in `State`.
struct Homing {
  struct State {
    double x, y;
  };

  // A function with this mark may call other marked ones and <cmath>, but not allocate or throw.
  TROUPE_HOST_DEVICE void reset(State& state, Random& random,
                                ResidentObservation observation) const {
    state = {random.uniform(-1, 1), random.uniform(-1, 1)};
    observation.set(state.x, state.y);
  }

  // A discrete action would be in `action.choices`.
  TROUPE_HOST_DEVICE ResidentOutcome step(State& state, Action action, Random& /*random*/,
                                          ResidentObservation observation) const {
    state.x = clamped(state.x + action.values[0], -1, 1);
    state.y = clamped(state.y + action.values[1], -1, 1);
    observation.set(state.x, state.y);
    const double distance = std::hypot(state.x, state.y);
    return {.reward = -distance, .terminated = distance < radius};
  }

  // At the end of an episode, one value for each name in the spec.
  TROUPE_HOST_DEVICE void metrics(const State& state, std::span<double> values) const {
    values[0] = std::hypot(state.x, state.y) < radius;
  }

  double radius;
};

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_env("my_resident", "steer a point to the origin", [](const Options& options) {
    const Homing rules{options.number("radius", 0.1, {0.001, 1}, "how near counts as there")};
    const EnvSpec spec{.observation = Space::box({2}, {-1}, {1}),
                       .action = Space::box({2}, {-0.1}, {0.1}),
                       .time_limit = 50,
                       .metrics = {"arrived"}};
    return resident_env(spec, rules);
  });
}
