// Keeps the config's "swa" average up to date.
#include "learner_hook.h"

namespace troupe {
namespace {

class WeightAveraging final : public LearnerHook {
 public:
  explicit WeightAveraging(LearnerState& state)
      : state_(state),
        average_(state.experiment.averaging.value(), *state.experiment.model.ops,
                 state.experiment.model.layout, state.store) {}

  void before_round() override { average_.begin_round(state_.counters.updates); }
  void after_updates(std::int64_t updates, std::int64_t steps) override {
    average_.after_updates(updates, steps);
  }
  bool between_rounds() override {
    average_.end_round();
    if (std::exchange(reinitializations_, state_.reinitializations) != state_.reinitializations)
      average_.restart();
    return false;
  }

  void save(NamedTensors& checkpoint) const override { average_.save(checkpoint); }
  void load(NamedTensors& checkpoint) override { average_.load(checkpoint, state_.counters.steps); }

 private:
  LearnerState& state_;
  WeightAverage average_;
  std::int64_t reinitializations_ = 0;
};

}  // namespace

std::unique_ptr<LearnerHook> make_weight_averaging(LearnerState& state) {
  return std::make_unique<WeightAveraging>(state);
}

}  // namespace troupe
