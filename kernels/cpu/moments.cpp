#include "module.h"
#include "moment_calls.h"

namespace troupe::cpu {
namespace {

template <auto kBody>
Kernel for_each_moment(const Call& call, Index count) {
  return {[=](const Operands& operands) {
    constexpr Index kCostOfValue = 30;
    in_parallel(count, kCostOfValue * call.inputs[0].size(),
                [body = kBody(call, operands)](Index begin, Index end) {
                  for (Index index = begin; index < end; ++index) body(index);
                });
  }};
}

template <auto kBody>
Kernel bind_moments(const Call& call) {
  return for_each_moment<kBody>(call, math::moments_in(call.output));
}

Kernel bind_scales(const Call& call) {
  return for_each_moment<math::scale_moments>(call, math::moments_in(call.inputs[0]));
}

}  // namespace

void add_moment_kernels(KernelTable& table) {
  table.add("moments", "(T) -> f64", bind_moments<math::measure_moments<float>>,
            bind_moments<math::measure_moments<double>>);
  table.add("merge_moments", "(f64) -> f64", bind_moments<math::merge_moments>);
  table.add("scale_moments", "(f64) -> f32", bind_scales);
}

}  // namespace troupe::cpu
