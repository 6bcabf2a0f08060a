// Where the navigator of Questions-v0 learns. An action says which places of the window are
// blocked, and the navigator makes one move by what it has been told.
#include <cmath>

#include "builtin_envs.h"
#include "questions/navigator.h"
#include "questions/picture.h"

namespace troupe::questions {
namespace {

struct Errand {
  Random kitchen;
  Walk walk;
  Costs costs;
  int bumps, predictions, right_predictions;
};

class Waypoints final : public Environment {
 public:
  explicit Waypoints(const Kitchens& kitchens) : kitchens_(kitchens) {}

  static EnvSpec spec() {
    const Space window = Space::multi_discrete(std::vector<std::int64_t>(kWindow, kCells + 1));
    return {.observation = Space::dict({{"depth", Space::box({Kitchen::kRays}, {0}, {2})},
                                        {"window", window},
                                        {"blocked", Space::multi_binary({kWindow})}}),
            .action = Space::box({kWindow}, {0}, {1}),
            .metrics = {"success", "bumps", "accuracy"},
            .critic_only = {"blocked"}};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {.kitchen = kitchens_.draw(random), .costs = Costs::unknown()};
    kitchen_ = Kitchen(state_.kitchen);
    do {
      const Pose start = kitchen_.random_pose(random);
      state_.walk = Walk::to(in_window(start, random.below(kWindow)), start);
    } while (!is_inside(state_.walk.goal.cell));
    observe(random, observation);
  }

  Outcome step(Action action, Random& random, Observation observation) override {
    Walk& walk = state_.walk;
    state_.costs.predict(walk.pose, action.values);
    for (int place = 0; place < kWindow; ++place) {
      ++state_.predictions;
      state_.right_predictions += (action.values[place] > 0.5) == is_blocked(place) ? 1 : 0;
    }
    const bool bumped = !walk.is_over(state_.costs) && !walk.move(kitchen_, state_.costs);
    state_.bumps += bumped ? 1 : 0;
    observe(random, observation);
    const bool over = walk.is_over(state_.costs);
    return {.reward = (bumped ? -0.1 : -0.01) + (over && has_succeeded() ? 1 : 0),
            .terminated = over};
  }

  void metrics(std::span<double> values) const override {
    values[0] = has_succeeded() ? 1 : 0;
    values[1] = state_.bumps;
    values[2] = static_cast<double>(state_.right_predictions) / state_.predictions;
  }

  Picture render() const override { return draw_walk(kitchen_, state_.walk, state_.costs); }

  bool save(ByteWriter& writer) const override {
    writer.write(state_);
    return true;
  }
  void load(ByteReader& reader) override {
    reader.read(state_);
    kitchen_ = Kitchen(state_.kitchen);
  }

 private:
  bool is_blocked(int place) const { return !kitchen_.is_free(in_window(state_.walk.pose, place)); }
  /// To give up is right only if the waypoint is blocked.
  bool has_succeeded() const {
    const Pose goal = state_.walk.goal;
    return kitchen_.is_free(goal.cell) ? state_.walk.pose == goal
                                       : state_.costs.seems_blocked(goal.cell);
  }

  void observe(Random& random, Observation observation) const {
    kitchen_.scan(state_.walk.pose, random, observation.field<float>(0));
    for (int place = 0; place < kWindow; ++place) {
      observation.field<std::int32_t>(1)[place] = cell_under(state_.walk.pose, place);
      observation.field<std::uint8_t>(2)[place] = is_blocked(place) ? 1 : 0;
    }
  }

  Kitchens kitchens_;
  Errand state_{};
  Kitchen kitchen_{state_.kitchen};
};

}  // namespace
}  // namespace troupe::questions

void troupe::add_waypoints(Registry& registry) {
  using questions::Waypoints;
  registry.add_env("Waypoints-v0",
                   "tell a navigator which cells ahead are blocked, from a depth scan",
                   [](const Options& options) {
                     const questions::Kitchens kitchens(options);
                     return EnvFactory::of(Waypoints::spec(),
                                           [=] { return std::make_unique<Waypoints>(kitchens); });
                   });
}
