// A game: two players take turns to remove one, two or three sticks, and whoever takes the last
// wins.
#include "troupe/game.h"
#include "troupe/plugin.h"

using namespace troupe;

namespace {

constexpr int kMostSticks = 21;

struct Pile {
  int sticks, mover;
};

// The base class saves and loads `state_`, so that a run resumes exactly.
class Sticks final : public GameWith<Pile> {
 public:
  void reset(Random& random, Turn& turn) override {
    state_ = {.sticks = kMostSticks - random.below(8), .mover = 0};
    turn.acts(state_.mover);
  }

  // For simultaneous moves, call `acts` for each player, and read each one's move in the next step.
  void step(Moves moves, Random& /*random*/, Turn& turn) override {
    const int player = state_.mover;
    state_.sticks -= moves[player].choices[0];
    state_.mover = 1 - player;
    if (state_.sticks > 0) return turn.acts(state_.mover);
    turn.pay(player, 1);
    turn.pay(1 - player, -1);
    turn.end();
  }

  // Here both see everything. In a game of cards, show each player only its own hand.
  void observe(int /*player*/, Observation observation) const override {
    observation.field<std::int32_t>()[0] = state_.sticks;
    for (int taken = 1; taken <= 3; ++taken)
      observation.action_mask()[taken - 1] = taken <= state_.sticks;
  }

  // What `troupe play` shows.
  Picture render() const override { return {.text = std::string(state_.sticks, '|') + "\n"}; }
};

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_env("my_game", "take the last stick", [](const Options& /*options*/) {
    const Space sticks = Space::discrete(kMostSticks + 1), taken = Space::discrete(3, 1);
    const GameSpec spec{.players = {{"first", sticks, taken, /*action_masks=*/true},
                                    {"second", sticks, taken, /*action_masks=*/true}}};
    return game_env(spec, [] { return std::make_unique<Sticks>(); });
  });
}
