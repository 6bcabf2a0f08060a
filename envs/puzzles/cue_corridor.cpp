// The first observation says which way to turn at the end of a corridor. The walk is automatic and
// every later observation is the same for both cues, so without memory the turn is a coin toss.
#include <algorithm>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

struct CorridorState {
  int cue;  ///< The action that is right at the junction.
  int position;
  int turn;
};

class CueCorridor final : public EnvironmentWith<CorridorState> {
 public:
  explicit CueCorridor(int length) : length_(length) {}

  static EnvSpec spec() {
    return {.observation = Space::discrete(4),  // cue 0, cue 1, corridor, junction
            .action = Space::discrete(2),
            .metrics = {"success"}};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {.cue = random.below(2)};
    observation.field<std::int32_t>()[0] = state_.cue;
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    const bool at_junction = state_.position++ == length_;
    observation.field<std::int32_t>()[0] = state_.position < length_ ? kCorridor : kJunction;
    if (!at_junction) return {};
    state_.turn = action.choices[0];
    return {.reward = state_.turn == state_.cue ? 1.0 : -1.0, .terminated = true};
  }

  void metrics(std::span<double> values) const override {
    values[0] = state_.turn == state_.cue ? 1 : 0;
  }

  Picture render() const override {
    using enum Drawing::Ink;
    const auto side = [](int turn) { return turn == 0 ? 0.2 : -0.2; };
    Drawing drawing(480, 240, {0.5, 0}, 1.25);
    drawing.line({0, 0}, {1, 0}, 0.1, faint);
    drawing.line({1, side(0)}, {1, side(1)}, 0.1, faint);
    drawing.disc({1, side(state_.cue)}, 0.045, green);
    if (state_.position == 0) drawing.line({0, 0}, {0, side(state_.cue) / 2}, 0.02, green);
    const double walked = static_cast<double>(state_.position) / length_;
    drawing.disc({std::min(walked, 1.0), walked > 1 ? side(state_.turn) : 0}, 0.03, blue);
    return drawing.shown_for(0.2);
  }

 private:
  static constexpr int kCorridor = 2;
  static constexpr int kJunction = 3;

  int length_;
};

}  // namespace

void add_cue_corridor(Registry& registry) {
  registry.add_env("CueCorridor-v0", "recall a cue at the end of a corridor; 1 or -1",
                   [](const Options& options) {
                     const auto length = static_cast<int>(options.integer(
                         "length", 10, {1, 10000}, "the steps from the cue to the junction"));
                     return EnvFactory::of(CueCorridor::spec(),
                                           [=] { return std::make_unique<CueCorridor>(length); });
                   });
}

}  // namespace troupe
