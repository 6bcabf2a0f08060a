#include "batch_policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "action_outputs.h"
#include "devices.h"
#include "policy_outputs.h"
#include "policy_state.h"

namespace troupe {
namespace {

class BatchPolicy final : public TrainedPolicy {
 public:
  explicit BatchPolicy(const TrainedRun& run)
      : experiment_(run.experiment),
        model_(with_action_masks(experiment_->model)),
        own_fields_(model_.env.own_fields()),
        zeros_(row_bytes(model_.seen)),
        device_(open_device("cpu")),
        store_(*device_, model_.layout),
        state_(model_,
               plan_for(1, {}, own_fields_ == model_.env.fields.size()).plan.reads("first")) {
    run.load_into(store_);
    BatchPolicy::seed(experiment_->seed);
  }

  const EnvSpec& spec() const override { return experiment_->model.env.spec(); }
  std::int64_t state_size() const override { return state_.size(); }

  void seed(std::int64_t seed) override {
    keys_ = random_stream(seed, Stream::playing);
    noise_ = Random(seed);
  }

  Answer act(const Request& request) override {
    require_sound(request);
    Answer answer;
    for (std::int64_t first = 0; first < request.rows; first += kMostRows)
      act_on(request, first, std::min(kMostRows, request.rows - first), answer);
    return answer;
  }

  std::map<std::string, Weights> weights() override {
    std::map<std::string, Weights> all;
    for (const Variable& variable : model_.layout.variables()) {
      Weights& each =
          all[variable.name] = {variable.shape, std::vector<float>(variable.type().size())};
      store_.read(Layout::kWeights, each.values, variable.offset);
    }
    return all;
  }

 private:
  /// A plan has a fixed size. A batch is cut into parts of this many rows, and what is left is
  /// padded to a power of two, so few plans are ever compiled.
  static constexpr std::int64_t kMostRows = 256;

  struct Compiled {
    Compiled(const Model& model, VariableStore& store, std::int64_t rows, ActingMode mode)
        : plan(model, store, rows, mode),
          seen(make_table(model.seen, rows)),
          temperatures(rows),
          noise(rows * model.env.action_type().size()) {}

    ActingPlan plan;
    Table seen;
    std::vector<float> temperatures, noise;
  };

  Compiled& plan_for(std::int64_t rows, const Request& request, bool value) {
    const bool tempered = request.temperature > 0, greedy = tempered || !request.sample;
    const auto size = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(rows)));
    const ActingMode mode{.greedy = greedy,
                          .value = value,
                          .distribution = true,
                          .tempered = tempered,
                          .all_outputs = value};
    return plans_.try_emplace({size, greedy, value, tempered}, model_, store_, size, mode)
        .first->second;
  }

  /// A game's state is never given, and another field that only a critic sees need not be.
  bool is_absent(const Request& request, std::size_t field) const {
    return field >= own_fields_ || request.observations[field].empty();
  }

  bool can_give_value(std::int64_t rows, const Request& request) {
    for (std::size_t i = 0; i < model_.env.fields.size(); ++i) {
      if (is_absent(request, i) && plan_for(rows, request, true).plan.reads(model_.seen[i].name))
        return false;
    }
    return true;
  }

  void require_sound(const Request& request) const {
    const EnvSetup& env = model_.env;
    const auto require_size = [&](const std::string& name, std::size_t size, std::size_t each) {
      if (size == request.rows * each) return;
      throw ConfigError(fmt::format("{} has the size {}, and {} rows need {}", name, size,
                                    request.rows, request.rows * each));
    };
    const auto refuse = [&](std::int64_t row, const std::string& fault) {
      throw ConfigError(request.rows > 1 ? fmt::format("row {}: {}", row, fault) : fault);
    };
    if (!(request.temperature >= 0 && request.temperature <= kHighestTemperature))
      throw ConfigError(fmt::format("the temperature must be from 0 to {}", kHighestTemperature));
    if (request.observations.size() != own_fields_)
      throw ConfigError(fmt::format("the observation must be {} array(s)", own_fields_));
    for (std::size_t i = 0; i < own_fields_; ++i) {
      const Field& field = env.fields[i];
      const std::span<const std::byte> rows = request.observations[i];
      if (rows.empty() && field.for_critic) continue;
      if (rows.empty() && request.rows > 0 && !field.name.empty())
        throw ConfigError("the observation lacks " + field.name);
      const std::size_t bytes = field.space.type().bytes();
      require_size(field.label(), rows.size(), bytes);
      const DType dtype = field.space.type().dtype;
      if (field.space.kind() == Space::Kind::box && !is_real(dtype)) continue;
      if (dtype == DType::f32 &&
          all_finite({reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float)}))
        continue;
      for (std::int64_t row = 0; row < request.rows; ++row) {
        if (const auto fault = value_fault(field.space, &rows[row * bytes], false))
          refuse(row, field.label() + " " + *fault);
      }
    }
    require_size("the state", request.state.size(), state_.size());
    if (!all_finite(request.state)) throw ConfigError("the state is not finite");
    if (request.mask.empty()) return;
    if (env.is_continuous()) throw ConfigError("continuous actions cannot be masked");
    require_size("action_mask", request.mask.size(), env.mask_size);
    for (std::int64_t row = 0; row < request.rows; ++row) {
      if (const auto fault =
              env.mask_fault(request.mask.subspan(row * env.mask_size, env.mask_size)))
        refuse(row, "action_mask " + *fault);
    }
  }

  void feed(const Request& request, std::int64_t first, std::int64_t rows, Table& seen) const {
    const EnvSetup& env = model_.env;
    std::vector<const std::byte*> frames(env.fields.size(), zeros_.data());
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < own_fields_; ++i) {
        const std::span<const std::byte> all = request.observations[i];
        if (!all.empty()) frames[i] = &all[(first + row) * (all.size() / request.rows)];
      }
      state_.load(state_of(request, first + row), frames, seen, row);
    }
    if (env.mask_size == 0) return;
    const std::span<std::uint8_t> mask = seen[frames.size()].as<std::uint8_t>();
    std::ranges::fill(mask, 1);
    if (!request.mask.empty())
      std::ranges::copy(request.mask.subspan(first * env.mask_size, rows * env.mask_size),
                        mask.begin());
  }

  std::span<float> state_of(const Request& request, std::int64_t row) const {
    return request.state.subspan(row * state_.size(), state_.size());
  }

  void act_on(const Request& request, std::int64_t first, std::int64_t rows, Answer& answer) {
    auto& [plan, seen, temperatures, noise] =
        plan_for(rows, request, request.value && can_give_value(rows, request));
    const bool tempered = request.temperature > 0;
    if (tempered) {
      if (!plan.reads(kNoiseInput)) require_distribution(*experiment_);
      std::ranges::fill(temperatures, request.temperature);
      draw_noise(noise_, model_.env.is_continuous(),
                 std::span(noise).first(rows * model_.env.action_type().size()));
      plan.set_input(kTemperatureInput, temperatures);
      plan.set_input(kNoiseInput, noise);
    }
    feed(request, first, rows, seen);
    plan.act(seen, plan.reads(Trace::kRandomKey) ? keys_.bits() : 0);

    const auto take = [&](const char* name, const HostTensor* tensor) {
      if (tensor == nullptr) return;
      const std::size_t size = rows * tensor->type.size() / tensor->type.shape[0];
      std::vector<float>& values = answer[name];
      with_type(tensor->type.dtype, [&]<class T>(T) {
        values.insert(values.end(), tensor->as<T>().begin(), tensor->as<T>().begin() + size);
      });
      if (!all_finite(std::span(values).last(size)))
        throw ConfigError("the network's result is not finite");
    };
    take("action", tempered ? plan.find("sampled_action") : &plan.env_actions());
    for (const char* name : kPolicyOutputs) take(name, plan.find(name));
    for (const Column& output : model_.outputs) take(output.name.c_str(), plan.find(output.name));
    for (std::int64_t row = 0; row < rows; ++row)
      state_.store(seen, row, state_of(request, first + row));
  }

  ExperimentPtr experiment_;
  Model model_;
  std::size_t own_fields_;
  std::vector<std::byte> zeros_;  ///< They stand in for an absent field.
  std::unique_ptr<Device> device_;
  VariableStore store_;
  std::map<std::tuple<std::int64_t, bool, bool, bool>, Compiled> plans_;
  PolicyState state_;
  Random keys_, noise_;
};

}  // namespace

std::unique_ptr<TrainedPolicy> make_policy(const TrainedRun& run) {
  return std::make_unique<BatchPolicy>(run);
}

void require_distribution(const Experiment& experiment) {
  Layout layout = experiment.model.layout;
  const ActingMode mode{.greedy = true, .distribution = true, .tempered = true};
  if (lower_acting(experiment.model, layout, 1, mode).lowered.inputs.contains(kNoiseInput)) return;
  throw ConfigError(
      fmt::format("the agent {} has no probabilities and takes no temperature, since its act does "
                  "not set Decision::distribution; nor does any built-in agent for mixed actions",
                  experiment.agent_type));
}

}  // namespace troupe
