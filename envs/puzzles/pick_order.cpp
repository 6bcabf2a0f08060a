// Items of random value are to be taken one at a time, the most valuable first. The observation
// never changes: only the action mask says which items are left.
#include <array>
#include <string>

#include "builtin_envs.h"
#include "drawing.h"

namespace troupe {
namespace {

constexpr int kMostItems = 32;

struct ShelfState {
  std::array<float, kMostItems> values;
  std::array<bool, kMostItems> taken;
  int picks, right_picks;
};

class PickOrder final : public EnvironmentWith<ShelfState> {
 public:
  explicit PickOrder(int items) : items_(items) {}

  static EnvSpec spec(int items) {
    return {.observation = Space::box({items}, {-1}, {1}),
            .action = Space::discrete(items),
            .action_masks = true,
            .metrics = {"accuracy"}};
  }

  void reset(Random& random, Observation observation) override {
    state_ = {};
    for (int i = 0; i < items_; ++i) state_.values[i] = static_cast<float>(random.uniform(-1, 1));
    show(observation);
  }

  Outcome step(Action action, Random& /*random*/, Observation observation) override {
    const int item = action.choices[0];
    if (state_.taken[item]) throw Error("item " + std::to_string(item) + " was already taken");
    bool best = true;
    for (int i = 0; i < items_; ++i)
      best &= state_.taken[i] || state_.values[i] <= state_.values[item];
    state_.taken[item] = true;
    state_.right_picks += best ? 1 : 0;
    show(observation);
    return {.reward = best ? 1.0 : 0.0, .terminated = ++state_.picks == items_};
  }

  void metrics(std::span<double> values) const override {
    values[0] = static_cast<double>(state_.right_picks) / items_;
  }

  Picture render() const override {
    using enum Drawing::Ink;
    Drawing drawing(480, 240, {2.2, 1.05}, 4.8);
    const double pitch = 4.4 / items_;
    for (int i = 0; i < items_; ++i) {
      const double height = state_.values[i] + 1.1;
      drawing.box({(i + 0.5) * pitch, height / 2}, 0.8 * pitch, height,
                  state_.taken[i] ? faint : blue);
    }
    return drawing.shown_for(0.4);
  }

 private:
  void show(Observation observation) const {
    for (int i = 0; i < items_; ++i) {
      observation.field<float>()[i] = state_.values[i];
      observation.action_mask()[i] = state_.taken[i] ? 0 : 1;
    }
  }

  int items_;
};

}  // namespace

void add_pick_order(Registry& registry) {
  registry.add_env("PickOrder-v0", "take items in order of value; 1 for each best pick",
                   [](const Options& options) {
                     const auto items = static_cast<int>(
                         options.integer("items", 8, {2, kMostItems}, "how many there are"));
                     return EnvFactory::of(PickOrder::spec(items),
                                           [=] { return std::make_unique<PickOrder>(items); });
                   });
}

}  // namespace troupe
