#include "troupe/environment.h"

#include <fmt/core.h>

#include <algorithm>

namespace troupe {
namespace {

/// Steps plain environments one after another.
class SerialBatch final : public EnvBatch {
 public:
  SerialBatch(int count, const std::function<std::unique_ptr<Environment>()>& make_one) {
    envs_.reserve(count);
    for (int i = 0; i < count; ++i) envs_.push_back(make_one());
  }

  void take_place(int env, int place, int places) override {
    envs_[env]->take_place(place, places);
  }

  void reset(BatchStep& step) override {
    for (const int env : step.envs()) envs_[env]->reset(step.random(env), step.observation(env));
  }
  void send(BatchStep& step) override {
    for (const int env : step.envs()) {
      step.outcome(env) =
          envs_[env]->step(step.action(env), step.random(env), step.observation(env));
    }
  }
  void metrics(int env, std::span<double> values) const override { envs_[env]->metrics(values); }
  Picture render(int env) const override { return envs_[env]->render(); }
  bool save(ByteWriter& writer) const override {
    return std::ranges::all_of(envs_, [&](const auto& env) { return env->save(writer); });
  }
  void load(ByteReader& reader) override {
    for (const auto& env : envs_) env->load(reader);
  }

 private:
  std::vector<std::unique_ptr<Environment>> envs_;
};

}  // namespace

void Observation::set_other(std::initializer_list<double> values, std::size_t index) const {
  with_type(fields_[index].dtype, [&]<class T>(T) {
    T* to = static_cast<T*>(fields_[index].data) + env_ * values.size();
    for (const double value : values) *to++ = static_cast<T>(value);
  });
}

std::span<std::byte> Observation::bytes(std::size_t index) const {
  if (index >= fields_.size()) reject_field(index);
  const std::size_t size = fields_[index].size * size_of(fields_[index].dtype);
  return {static_cast<std::byte*>(fields_[index].data) + env_ * size, size};
}

std::span<std::uint8_t> Observation::action_mask() const {
  if (mask_->data == nullptr) throw Error("it wrote an action mask, but its spec declares none");
  return {static_cast<std::uint8_t*>(mask_->data) + env_ * mask_->size, mask_->size};
}

void Observation::reject_field(std::size_t index) const {
  if (index >= fields_.size()) {
    throw Error(
        fmt::format("it wrote field {} of an observation that has {}", index, fields_.size()));
  }
  throw Error(fmt::format("it wrote field {} of its observation as other than {} values of {}",
                          index, fields_[index].size, name_of(fields_[index].dtype)));
}

EnvFactory EnvFactory::of(EnvSpec spec, std::function<std::unique_ptr<Environment>()> make_one) {
  return {std::move(spec), [make_one = std::move(make_one)](int count) {
            return std::make_unique<SerialBatch>(count, make_one);
          }};
}

}  // namespace troupe
