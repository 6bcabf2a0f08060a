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

Kernel bind_standardize_pixels(const Call& call) {
  return {[axes = AroundAxis::last(call.output.shape)](const Operands& operands) {
    const std::uint8_t* __restrict pixels = operands.in<std::uint8_t>(0);
    const float* __restrict means = operands.in<float>(1);
    const float* __restrict factors = operands.in<float>(2);
    float* __restrict to = operands.out<float>();
    for (Index row = 0, width = axes.size; row < axes.outer; ++row, pixels += width, to += width) {
      for (Index i = 0; i < width; ++i)
        to[i] = math::StandardizePixels::of(pixels[i], means[i], factors[i]);
    }
  }};
}

}  // namespace

void add_moment_kernels(KernelTable& table) {
  table.add("moments", "(T) -> f64", bind_moments<math::measure_moments<float>>,
            bind_moments<math::measure_moments<double>>);
  table.add("merge_moments", "(f64) -> f64", bind_moments<math::merge_moments>);
  table.add("scale_moments", "(f64) -> f32", bind_scales);
  table.add("standardize_pixels", "(u8, f32, f32) -> f32", bind_standardize_pixels);
}

}  // namespace troupe::cpu
