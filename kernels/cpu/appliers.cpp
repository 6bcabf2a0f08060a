// An applier's inputs are the weights and their slots, the gradient, the factor that clips it, and
// the rule's own scalars. One pass reads and writes each element once. The form for some rows of a
// table takes their numbers last.
#include <array>
#include <utility>

#include "applier_math.h"
#include "module.h"

namespace troupe::cpu {
namespace {

/// `size` elements, which start at `begin` in the weights and at `source` in the gradient.
struct Stretch {
  Index begin, source, size;
};

template <class Rule, std::size_t... kState, std::size_t... kScalars>
void apply(const Rule rule, const Operands& operands, const Stretch run,
           std::index_sequence<kState...> /*state*/, std::index_sequence<kScalars...> /*scalars*/) {
  constexpr std::size_t kGradient = sizeof...(kState);
  constexpr Index kAhead = 512;
  if (!math::takes_step(*operands.in<float>(kGradient + 1))) return;
  const std::array state{(operands.in<float>(kState) + run.begin)...};
  const float* gradient = operands.in<float>(kGradient) + run.source;
  const Floats scale(*operands.in<float>(kGradient + 1));
  const std::array scalars{Floats(*operands.in<float>(kGradient + 2 + kScalars))...};
  for_each_vector<float>(run.size, [&](Index i, Index count) {
    // Another core may hold the weights, having copied them for a snapshot.
    __builtin_prefetch(state[0] + std::min(i + kAhead, run.size - 1), 1);
    std::array values{Lanes<float>::load(state[kState] + i, count)...};
    rule(scalars[kScalars]..., scale * Lanes<float>::load(gradient + i, count), values[kState]...);
    (Lanes<float>::store(state[kState] + i, values[kState], count), ...);
  });
}

template <class Rule, std::size_t kState, std::size_t kScalars>
Kernel bind_applier(const Call& call) {
  const auto sweep = [rule = Rule(call.attributes)](const Operands& operands, Stretch run) {
    apply(rule, operands, run, std::make_index_sequence<kState>{},
          std::make_index_sequence<kScalars>{});
  };
  if (constexpr std::size_t kRows = kState + 2 + kScalars; call.inputs.size() > kRows) {
    return {[sweep, table = AroundAxis(call.inputs[0].shape, 0),
             count = call.inputs[kRows].size()](const Operands& operands) {
      for (Index i = 0; i < count; ++i) {
        const Index row = operands.in<std::int32_t>(kRows)[i];
        if (row >= 0 && row < table.size)
          sweep(operands, {row * table.inner, i * table.inner, table.inner});
      }
    }};
  }
  return {[sweep, size = call.inputs[0].size()](const Operands& operands) {
    constexpr Index kRun = 1024;
    constexpr Index kCostOfElement = 50;
    in_parallel((size + kRun - 1) / kRun, size * kCostOfElement, [&](Index first, Index last) {
      sweep(operands, {first * kRun, first * kRun, std::min(last * kRun, size) - first * kRun});
    });
  }};
}

}  // namespace

void add_applier_kernels(KernelTable& table) {
  math::for_each_applier([&]<class Rule, int kState, int kScalars>(const std::string& op,
                                                                   const std::string& signature) {
    table.add(op.c_str(), signature, bind_applier<Rule, kState, kScalars>);
  });
}

}  // namespace troupe::cpu
