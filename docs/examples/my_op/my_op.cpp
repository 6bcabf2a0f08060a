// An op: a ReLU that lets a learned share of each negative input through (PReLU).
#include "troupe/plugin.h"

using namespace troupe;

namespace {

// Runs when a graph is built. What it throws reaches the user, with the op's name and inputs.
TensorType shape_rule(const Call& call) {
  const TensorType& x = call.inputs[0];
  if (x.shape.empty() || call.inputs[1].shape != Shape{x.shape.back()}) {
    throw Error("there must be one slope for each element along the last axis of x");
  }
  return x;
}

// The gradient for one input, written with other ops.
Expr gradient(const Backward& backward, int input) {
  const Expr x = backward.inputs[0];
  const Expr slopes = backward.inputs[1];
  if (input == 0) return where(less(x, 0), backward.gradient * slopes, backward.gradient);
  return sum(reshape(backward.gradient * minimum(x, 0), {-1, slopes.size()}), 0);
}

// Optional: the op itself, written with other ops, for troupe export.
Expr portable(const std::vector<Expr>& inputs, const Attributes& /*attributes*/) {
  return relu(inputs[0]) + inputs[1] * minimum(inputs[0], 0);
}

// Optional: each row of x gives one row of the result, so the CPU may share the rows among threads.
std::optional<RowSplit> row_split(const Call& call) {
  if (call.output.shape.size() < 2) return std::nullopt;
  return RowSplit{.cut = {true, false}};
}

// Runs once for each call in a graph. The function that it gives runs at every step, and must
// neither allocate nor throw.
Kernel bind_cpu(const Call& call) {
  const std::int64_t size = call.output.size();
  const std::int64_t width = call.inputs[1].size();
  return {[=](const Operands& operands) {
    const float* x = operands.in<float>(0);
    const float* slopes = operands.in<float>(1);
    auto* y = operands.out<float>();
    for (std::int64_t row = 0; row < size; row += width) {
      for (std::int64_t i = 0; i < width; ++i) {
        y[row + i] = x[row + i] * (x[row + i] < 0 ? slopes[i] : 1);
      }
    }
  }};
}

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_op({.name = "my_op",
                   .signature = "(x: T, slopes: T) -> T",
                   .help = "x, times its slope where it is negative",
                   .shape_rule = shape_rule,
                   .gradient = gradient,
                   .portable = portable,
                   .row_split = row_split});
  registry.add_kernel({"my_op", "cpu", "(f32, f32) -> f32", bind_cpu});
}
