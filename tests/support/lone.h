#pragma once

#include "support/rig.h"

namespace troupe::test {

/// One built-in environment, driven by hand.
class Lone final : private BatchStep {
 public:
  explicit Lone(const std::string& id, const Settings& settings = {}) {
    rig_.configure(id, "a3c", settings);
    const EnvSetup& env = rig_.experiment->model.env;
    for (const Field& field : env.fields) seen.emplace_back(field.space.type());
    for (HostTensor& each : seen)
      fields_.push_back(
          {each.type.dtype, static_cast<std::size_t>(each.type.size()), each.bytes.data()});
    batch_ = env.factory.make(1);
  }

  const EnvSpec& spec() const { return rig_.experiment->model.env.spec(); }
  void reset() { batch_->reset(*this); }
  /// The classic tasks save Gymnasium's state variables, in its order.
  void set_state(const Values& state) {
    ByteReader reader(std::as_bytes(std::span(state)));
    batch_->load(reader);
  }
  Outcome step(const Values& action) {
    choices_.assign(action.begin(), action.end());
    values_.assign(action.begin(), action.end());
    batch_->send(*this);
    return outcome_;
  }
  Outcome step(double action) { return step(Values{action}); }
  double metric(const std::string& name) const {
    const std::vector<std::string>& names = spec().metrics;
    Values values(names.size());
    batch_->metrics(0, values);
    return values.at(std::ranges::find(names, name) - names.begin());
  }

  Table seen;  ///< The fields of the observation.

 private:
  std::span<const int> envs() const override { return {&kOnly, 1}; }
  Action action(int /*env*/) override { return {choices_, values_}; }
  Random& random(int /*env*/) override { return random_; }
  Observation observation(int /*env*/) override { return {fields_, no_mask_, 0}; }
  Outcome& outcome(int /*env*/) override { return outcome_; }

  const std::function<void()>& wake() const override { return wake_; }

  static constexpr int kOnly = 0;
  std::function<void()> wake_;
  Rig rig_;
  std::vector<Observation::Buffer> fields_;
  Observation::Buffer no_mask_{};
  std::unique_ptr<EnvBatch> batch_;
  Random random_{5};
  Outcome outcome_;
  std::vector<std::int32_t> choices_;
  std::vector<float> values_;
};

}  // namespace troupe::test
