#include "cuda/kernel_table.h"
#include "moment_calls.h"

namespace troupe::cuda {
namespace {

/// A sum of neighbours gets a warp. Otherwise eight sums side by side fill a memory sector, unless
/// there are so few that the time goes into waiting.
int lanes_for(const AroundAxis& axes) {
  if (axes.size <= 16) return 1;
  const bool few = axes.outer * axes.inner <= 64 && axes.size <= 2048;
  return axes.inner == 1 || few ? 32 : 4;
}

Kernel summing(const AroundAxis& axes, bool squares) {
  Scratch scratch;
  const Summation summation(axes, squares, scratch);
  return kernel_of(
      [summation](const Operands& operands, Steps& steps) {
        summation.plan(operands.in<float>(0), operands.out<float>(), operands, steps);
      },
      scratch.bytes());
}

Kernel bind_sum(const Call& call) {
  return summing({call.inputs[0].shape, call.attributes.integer("axis")}, false);
}

Kernel bind_sum_squares(const Call& call) { return summing({{call.inputs[0].size()}, 0}, true); }

template <RowOp::Kind kKind>
Kernel bind_row_op(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    const bool places = kKind == RowOp::Kind::place;
    const AroundAxis axes = AroundAxis::last((places ? call.output : call.inputs[0]).shape);
    steps.each(places ? call.output.size() : axes.outer,
               RowOp{operands.in<float>(0), call.inputs.size() > 1 ? operands.inputs[1] : nullptr,
                     operands.output, narrow(axes.size), kKind});
  });
}

template <bool kReverse>
Kernel bind_scan(const Call& call) {
  return kernel_of([axes = AroundAxis(call.output.shape, 0)](const Operands& operands,
                                                             Steps& steps) {
    steps.each(axes.inner, Scan{operands.in<float>(0), operands.in<float>(1), operands.out<float>(),
                                narrow(axes.size), narrow(axes.inner), kReverse});
  });
}

Kernel bind_sort(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    const bool gives_values = call.output.dtype == DType::f32;
    steps.each(call.output.size(),
               math::PlaceInOrder<float>{operands.in<float>(0),
                                         gives_values ? operands.out<float>() : nullptr,
                                         gives_values ? nullptr : operands.out<std::int32_t>(),
                                         narrow(call.output.shape.back())});
  });
}

template <bool kSlope>
Kernel bind_quantile_huber(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    steps.each(call.output.size(),
               QuantileHuber{operands.in<float>(0), operands.in<float>(1), operands.in<float>(2),
                             operands.out<float>(), narrow(call.output.shape[1]),
                             narrow(call.inputs[1].shape[1]), kSlope});
  });
}

template <auto kBody>
Kernel bind_moments(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    const bool gives_moments = call.output.dtype == DType::f64;
    steps.each(math::moments_in(gives_moments ? call.output : call.inputs[0]),
               kBody(call, operands));
  });
}

Kernel bind_standardize_pixels(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    steps.each(call.output.size(),
               math::StandardizePixels{operands.in<std::uint8_t>(0), operands.in<float>(1),
                                       operands.in<float>(2), operands.out<float>(),
                                       narrow(call.output.shape[1])});
  });
}

}  // namespace

Summation::Summation(const AroundAxis& axes, bool squares, Scratch& scratch) {
  constexpr std::int64_t kMostTerms = 80;  // that one thread adds
  constexpr std::int64_t kUsualTerms = 32;
  for (AroundAxis rest = axes;;) {
    const int lanes = lanes_for(rest);
    const std::int64_t parts =
        rest.size <= lanes * kMostTerms ? 1 : (rest.size - 1) / (lanes * kUsualTerms) + 1;
    const int outputs = narrow(rest.outer * parts * rest.inner);
    stages_.push_back({nullptr, nullptr, outputs, narrow(rest.size), narrow(rest.inner),
                       narrow(parts), lanes, squares && stages_.empty()});
    if (parts == 1) return;
    results_.push_back(scratch.add(outputs * sizeof(float)));
    rest.size = parts;
  }
}

void Summation::plan(const float* from, float* to, const Operands& operands, Steps& steps) const {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    PartialSums stage = stages_[i];
    stage.from = from;
    from = stage.to = i < results_.size() ? results_[i].in(operands) : to;
    steps.each(
        static_cast<std::int64_t>(align_up(std::size_t{1} * stage.outputs * stage.lanes, 32)),
        stage);
  }
}

void add_reduction_kernels(KernelTable& table) {
  using Kind = RowOp::Kind;
  table.add("sum", "(f32) -> f32", bind_sum);
  table.add("sum_squares", "(f32) -> f32", bind_sum_squares);
  table.add("reverse_scan", "(f32, f32) -> f32", bind_scan<true>);
  table.add("scan", "(f32, f32) -> f32", bind_scan<false>);
  table.add("sort", "(f32) -> f32", bind_sort);
  table.add("argsort", "(f32) -> i32", bind_sort);
  table.add("quantile_huber", "(f32, f32, f32) -> f32", bind_quantile_huber<false>);
  table.add("quantile_huber_slope", "(f32, f32, f32) -> f32", bind_quantile_huber<true>);
  table.add("moments", "(f32) -> f64", bind_moments<math::measure_moments<float>>);
  table.add("moments", "(f64) -> f64", bind_moments<math::measure_moments<double>>);
  table.add("merge_moments", "(f64) -> f64", bind_moments<math::merge_moments>);
  table.add("scale_moments", "(f64) -> f32", bind_moments<math::scale_moments>);
  table.add("standardize_pixels", "(u8, f32, f32) -> f32", bind_standardize_pixels);
  table.add("argmax", "(f32) -> i32", bind_row_op<Kind::argmax>);
  table.add("log_softmax", "(f32) -> f32", bind_row_op<Kind::log_softmax>);
  table.add("spread", "(f32, f32) -> f32", bind_row_op<Kind::spread>);
  table.add("choose", "(f32, f32) -> i32", bind_row_op<Kind::choose>);
  table.add("pick", "(f32, i32) -> f32", bind_row_op<Kind::pick>);
  table.add("place", "(f32, i32) -> f32", bind_row_op<Kind::place>);
}

}  // namespace troupe::cuda
