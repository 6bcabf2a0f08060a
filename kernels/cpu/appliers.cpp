// An applier's inputs are the weights and their slots, the gradient, the factor that clips it, and
// the rule's own scalars. One pass reads and writes each element once.
#include <array>
#include <utility>

#include "applier_math.h"
#include "module.h"

namespace troupe::cpu {
namespace {

template <class Rule, std::size_t... kState, std::size_t... kScalars>
void apply(const Rule rule, const Operands& operands, Index begin, Index end,
           std::index_sequence<kState...> /*state*/, std::index_sequence<kScalars...> /*scalars*/) {
  constexpr std::size_t kGradient = sizeof...(kState);
  constexpr Index kAhead = 512;
  const std::array state{(operands.in<float>(kState) + begin)...};
  const float* gradient = operands.in<float>(kGradient) + begin;
  const Floats scale(*operands.in<float>(kGradient + 1));
  const std::array scalars{Floats(*operands.in<float>(kGradient + 2 + kScalars))...};
  for_each_vector<float>(end - begin, [&](Index i, Index count) {
    // Another core may hold the weights, having copied them for a snapshot.
    __builtin_prefetch(state[0] + std::min(i + kAhead, end - begin - 1), 1);
    std::array values{Lanes<float>::load(state[kState] + i, count)...};
    rule(scalars[kScalars]..., scale * Lanes<float>::load(gradient + i, count), values[kState]...);
    (Lanes<float>::store(state[kState] + i, values[kState], count), ...);
  });
}

template <class Rule, std::size_t kState, std::size_t kScalars>
Kernel bind_applier(const Call& call) {
  return {[rule = Rule(call.attributes), size = call.inputs[0].size()](const Operands& operands) {
    constexpr Index kRun = 1024;
    constexpr Index kCostOfElement = 50;
    in_parallel((size + kRun - 1) / kRun, size * kCostOfElement, [&](Index first, Index last) {
      apply(rule, operands, first * kRun, std::min(last * kRun, size),
            std::make_index_sequence<kState>{}, std::make_index_sequence<kScalars>{});
    });
  }};
}

}  // namespace

void add_applier_kernels(KernelTable& table) {
  table.add("apply_sgd", "(inout f32, inout f32, f32, f32, f32) -> void",
            bind_applier<math::Sgd, 2, 1>);
  table.add("apply_rmsprop", "(inout f32, inout f32, inout f32, f32, f32, f32) -> void",
            bind_applier<math::RmsProp, 3, 1>);
  table.add("apply_centered_rmsprop",
            "(inout f32, inout f32, inout f32, inout f32, f32, f32, f32) -> void",
            bind_applier<math::RmsProp, 4, 1>);
  table.add("apply_adam", "(inout f32, inout f32, inout f32, f32, f32, f32, f32) -> void",
            bind_applier<math::Adam, 3, 2>);
}

}  // namespace troupe::cpu
