// Begins a new run's replay with recorded steps. From then on they are ordinary records, which are
// saved with the buffer and make room for newer ones.
#include "learner_hook.h"

namespace troupe {
namespace {

class Demonstrations final : public LearnerHook {
 public:
  explicit Demonstrations(LearnerState& state) : state_(state) {}

  UpdaterFactory wrap(UpdaterFactory make) override {
    return [this, make](const Role& role) {
      std::unique_ptr<Updater> updater = make(role);
      updater_ = updater.get();
      return updater;
    };
  }

  void initialize(const NamedTensors& /*given*/) override try {
    const Model& model = state_.experiment.model;
    const DataSettings& data = state_.experiment.demonstrations.value();
    Delivery delivery{.payload = model.make_rollout(1, 1)};
    HostTensor returns({DType::f64, {1}});
    for (const std::string& file : data.find_files()) {
      StepReader reader(file, model.env, data.features, data.discounting);
      for (std::vector<std::byte> row; reader.read(1, row) > 0; row.clear()) {
        unpack_steps(model.env, row, delivery.rollout(), &returns);
        updater_->remember(delivery.rollout());
        measure_rollout(model, delivery.rollout(), returns, delivery.report.moments);
        state_.statistics->add(delivery);
      }
    }
    state_.statistics->write();
  } catch (const Error& error) {
    throw ConfigError(error.what());
  }

  void save(NamedTensors& /*checkpoint*/) const override {}
  void load(NamedTensors& /*checkpoint*/) override {}

 private:
  LearnerState& state_;
  Updater* updater_ = nullptr;
};

}  // namespace

std::unique_ptr<LearnerHook> make_demonstrations(LearnerState& state) {
  return std::make_unique<Demonstrations>(state);
}

}  // namespace troupe
