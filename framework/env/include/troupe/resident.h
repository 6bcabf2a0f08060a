// A resident environment can run on the learner's GPU, with a thread for each copy. It is one plain
// struct, whose members are its options:
//
//   struct Rules {
//     struct State { ... };
//     TROUPE_HOST_DEVICE void reset(State&, Random&, ResidentObservation) const;
//     TROUPE_HOST_DEVICE ResidentOutcome step(State&, Action, Random&, ResidentObservation) const;
//     // These two are optional.
//     TROUPE_HOST_DEVICE void metrics(const State&, std::span<double> values) const;
//     Picture render(const State&) const;
//   };
//
// The methods mean what they do in `Environment`. Those with the mark may call other marked
// functions, constexpr ones and <cmath>, and may not allocate or throw. Any compiler makes an
// ordinary environment of it, and nvcc adds the kernel.
#pragma once

#include "troupe/gpu_threads.h"
#include "troupe/resident_step.h"

namespace troupe {

/// As std::clamp, which takes references. A GPU's code cannot refer to a static constant.
constexpr double clamped(double value, double low, double high) {
  return value < low ? low : value > high ? high : value;
}

namespace detail {

template <class Rules>
class ResidentOnHost final : public EnvironmentWith<typename Rules::State> {
 public:
  ResidentOnHost(const Rules& rules, bool has_masks) : rules_(rules), has_masks_(has_masks) {}

  void reset(Random& random, Observation observation) override {
    rules_.reset(this->state_, random, view_of(observation));
  }
  Outcome step(Action action, Random& random, Observation observation) override {
    const ResidentOutcome outcome = rules_.step(this->state_, action, random, view_of(observation));
    return {outcome.reward, outcome.terminated};
  }
  void metrics(std::span<double> values) const override {
    fill_metrics(rules_, this->state_, values);
  }
  Picture render() const override {
    Picture picture;
    if constexpr (requires { &Rules::render; }) picture = rules_.render(this->state_);
    return picture;
  }

 private:
  ResidentObservation view_of(Observation observation) const {
    return {observation.field<float>(),
            has_masks_ ? observation.action_mask() : std::span<std::uint8_t>()};
  }

  Rules rules_;
  bool has_masks_;
};

#ifdef TROUPE_GPU_THREADS
template <class Rules>
const char* start_on_gpu(const Rules& rules, const ResidentStep& step, void* stream) {
  return start_gpu_threads(stream, step.envs, ResidentThread<Rules>{rules, step});
}
#endif

}  // namespace detail

/// Makes the factory of a resident environment. Its observation must be a Box of f32.
template <PlainData Rules>
EnvFactory resident_env(const EnvSpec& spec, const Rules& rules) {
  static_assert(PlainData<typename Rules::State>,
                "State must be plain data, with no vector or string");
  static_assert(sizeof(Rules) <= 3072, "the options must fit among a kernel's arguments");
  if (spec.observation.kind() != Space::Kind::box || spec.observation.type().dtype != DType::f32)
    throw Error("the observation of a resident environment must be a Box of f32");
  if (!spec.metrics.empty() && !detail::kHasMetrics<Rules>)
    throw Error("its spec names metrics, but it has no method `metrics`");
  EnvFactory factory = EnvFactory::of(spec, [rules, has_masks = spec.action_masks] {
    return std::make_unique<detail::ResidentOnHost<Rules>>(rules, has_masks);
  });
  factory.resident = std::make_shared<detail::ResidentKernels>();
  factory.resident->state_bytes = sizeof(typename Rules::State);
  factory.resident->on_cpu = [rules](const detail::ResidentStep& step, int begin, int end) {
    const detail::ResidentThread<Rules> thread{rules, step};
    for (int env = begin; env < end; ++env) thread(env);
  };
#ifdef TROUPE_GPU_THREADS
  factory.resident->on_gpu = std::bind_front(detail::start_on_gpu<Rules>, rules);
#endif
  return factory;
}

}  // namespace troupe
