// Some coins lie on a table, and only the most valuable one pays. Their number varies, and each is
// shown at any place of a list, so this is a task for a network that reads sets.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

constexpr int kMostCoins = 64;

struct CoinTable {
  struct Coin {
    float x, y, worth;  ///< Its place is relative to the player. A worth of 0 marks an empty slot.
  };

  std::array<Coin, kMostCoins> coins;
  int best;
};

class BestCoin final : public EnvironmentWith<CoinTable> {
 public:
  explicit BestCoin(int slots) : slots_(slots) {}

  static EnvSpec spec(int slots) {
    return {.observation = Space::dict({{"coins", Space::box({slots, 3}, {-4}, {4})},
                                        {"coins_mask", Space::multi_binary({slots})}}),
            .action = Space::discrete(4),
            .time_limit = 12,
            .metrics = {"success"}};
  }

  /// The best coin's worth varies, so it stands out only beside the others.
  void reset(Random& random, Observation observation) override {
    state_ = {};
    std::vector<int> order(slots_);
    std::iota(order.begin(), order.end(), 0);
    random.shuffle(std::span(order));
    order.resize(2 + random.below(slots_ - 1));
    state_.best = order[0];
    const double most = random.uniform(1, 3);
    for (const int slot : order) {
      state_.coins[slot] = {
          static_cast<float>(random.uniform(-1, 1)), static_cast<float>(random.uniform(-1, 1)),
          static_cast<float>(slot == state_.best ? most : most - random.uniform(0.3, 0.9))};
    }
    observe(observation);
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    const double before = distance();
    const int move = action.choices[0];
    for (CoinTable::Coin& coin : state_.coins)
      (move < 2 ? coin.x : coin.y) += move % 2 == 0 ? kStride : -kStride;
    observe(observation);
    return {.reward = before - distance() + (has_won() ? 1 : 0), .terminated = has_won()};
  }

  void metrics(std::span<double> values) const override { values[0] = has_won() ? 1 : 0; }

  Picture render() const override {
    Drawing drawing(320, 320, {0, 0}, 3);
    for (int slot = 0; slot < slots_; ++slot) {
      const auto [x, y, worth] = state_.coins[slot];
      if (worth > 0)
        drawing.disc({x, y}, 0.02 + 0.03 * worth,
                     slot == state_.best ? Drawing::Ink::green : Drawing::Ink::orange);
    }
    drawing.box({0, 0}, 0.1, 0.1, Drawing::Ink::blue);
    return drawing.shown_for(0.2);
  }

 private:
  static constexpr float kStride = 0.25;

  double distance() const {
    return std::hypot(state_.coins[state_.best].x, state_.coins[state_.best].y);
  }
  bool has_won() const { return distance() < kStride; }

  void observe(Observation observation) const {
    float* next = observation.field<float>(0).data();
    for (int slot = 0; slot < slots_; ++slot) {
      const auto [x, y, worth] = state_.coins[slot];
      for (const float value : {x, y, worth}) *next++ = worth > 0 ? value : 0;
      observation.field<std::uint8_t>(1)[slot] = worth > 0 ? 1 : 0;
    }
  }

  int slots_;
};

}  // namespace

void add_best_coin(Registry& registry) {
  registry.add_env("BestCoin-v0", "walk to the most valuable of a varying number of coins",
                   [](const Options& options) {
                     const auto slots = static_cast<int>(
                         options.integer("coins", 16, {2, kMostCoins}, "the most that there are"));
                     return EnvFactory::of(BestCoin::spec(slots),
                                           [=] { return std::make_unique<BestCoin>(slots); });
                   });
}

}  // namespace troupe
