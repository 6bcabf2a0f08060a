#include "builtin_ops.h"

namespace troupe {
namespace {

Expr keeping_axis(Expr reduced, Shape original, std::int64_t axis) {
  original[axis] = 1;
  return reshape(reduced, original);
}

TensorType sum_shape(const Call& call) {
  TensorType result = call.inputs[0];
  result.shape.erase(result.shape.begin() + checked_axis(call));
  return result;
}

Expr sum_gradient(const Backward& b, int /*input*/) {
  const Shape& shape = b.inputs[0].shape();
  return broadcast_to(keeping_axis(b.gradient, shape, b.attributes.integer("axis")), shape);
}

Expr log_softmax_gradient(const Backward& b, int /*input*/) {
  const Expr total =
      keeping_axis(sum(b.gradient, -1), b.output.shape(), absolute_axis(b.output, -1));
  return b.gradient - exp(b.output) * total;
}

TensorType scan_shape(const Call& call) {
  require(!call.inputs[0].shape.empty(), "a scalar has no axis");
  require(call.inputs[0] == call.inputs[1], "the shapes do not match");
  return call.inputs[0];
}

/// y[t] takes the gradients of all later steps, which is a scan in the other direction.
Expr scan_gradient(const Backward& b, int input) {
  const std::int64_t steps = b.output.size(0);
  if (steps == 1) return input == 0 ? b.gradient : Expr();
  const Expr zeros = b.output.graph().constant(slice(b.output, 0, 0, 1).type(), {0});
  const Expr total =
      reverse_scan(b.gradient, concat({slice(b.inputs[1], 0, 1, steps - 1), zeros}, 0));
  return input == 0 ? total : total * concat({zeros, slice(b.output, 0, 0, steps - 1)}, 0);
}

std::optional<RowSplit> sum_rows(const Call& call) {
  return call.attributes.integer("axis") != 0 ? row_by_row(call) : summed_over_rows(call);
}

std::string onnx_sum(const OnnxCall& c) {
  return c.graph.node("ReduceSum", {c.x[0], c.graph.integers({c.within_rows(c.integer("axis"))})},
                      {{"keepdims", 0}});
}

std::string onnx_argmax(const OnnxCall& c) {
  return c.graph.cast(c.graph.node("ArgMax", c.x, {{"axis", c.within_rows(-1)}, {"keepdims", 0}}),
                      OnnxGraph::Type::i32);
}

}  // namespace

void add_reduction_ops(OpRegistry& ops) {
  ops.add(Op{.name = "sum",
             .signature = "(x: T) -> T",
             .attributes = {"axis"},
             .help = "the sum over one axis",
             .shape_rule = sum_shape,
             .gradient = sum_gradient,
             .row_split = sum_rows},
          {.onnx = onnx_sum});
  ops.add(Op{.name = "sum_squares",
             .signature = "(x: T) -> T",
             .help = "the sum of the squares of all elements",
             .shape_rule =
                 [](const Call& call) {
                   return TensorType{call.inputs[0].dtype, {}};
                 },
             .gradient = [](const Backward& b, int) { return 2 * b.gradient * b.inputs[0]; },
             .row_split = summed_over_rows});
  ops.add(Op{.name = "argmax",
             .signature = "(x: T) -> i32",
             .help = "the index of the largest element along the last axis",
             .shape_rule =
                 [](const Call& call) {
                   return TensorType{DType::i32, leading_shape(call)};
                 },
             .row_split = row_by_row_unless_flat},
          {.onnx = onnx_argmax});
  ops.add(Op{.name = "log_softmax",
             .signature = "(logits: T) -> T",
             .help = "log-probabilities along the last axis",
             .shape_rule =
                 [](const Call& call) {
                   require(!call.inputs[0].shape.empty(), "a scalar has no last axis");
                   return call.inputs[0];
                 },
             .gradient = log_softmax_gradient,
             .row_split = row_by_row_unless_flat},
          {.onnx = onnx_twin("LogSoftmax")});
  ops.add(Op{.name = "reverse_scan",
             .signature = "(x: T, factor: T) -> T",
             .help = "y[t] = x[t] + factor[t] y[t + 1] along the first axis",
             .shape_rule = scan_shape});
  ops.add(Op{.name = "scan",
             .signature = "(x: T, factor: T) -> T",
             .help = "y[t] = x[t] + factor[t] y[t - 1] along the first axis",
             .shape_rule = scan_shape,
             .gradient = scan_gradient});
  ops.add(Op{
      .name = "spread",
      .signature = "(masses: T, places: T) -> T",
      .help = "each mass shared between the two indices nearest to its place, along the last axis",
      .shape_rule = scan_shape,
      .row_split = row_by_row_unless_flat});
}

Expr sum(Expr x) { return sum(reshape(x, {-1}), 0); }

Expr sum(Expr x, int axis) {
  const Attributes attributes{{"axis", absolute_axis(x, axis)}};
  if (x.size(axis) > 1) return apply_op("sum", {x}, attributes);
  return reshape(x, sum_shape({{x.type()}, attributes}).shape);
}

Expr mean(Expr x) { return mean(reshape(x, {-1}), 0); }
Expr mean(Expr x, int axis) { return sum(x, axis) / static_cast<double>(x.size(axis)); }
Expr sum_squares(Expr x) { return apply_op("sum_squares", {x}); }
Expr argmax(Expr x) { return apply_op("argmax", {x}); }
Expr log_softmax(Expr x) { return apply_op("log_softmax", {x}); }
Expr softmax(Expr x) { return exp(log_softmax(x)); }
Expr scan(Expr x, Expr factor) { return x.size(0) == 1 ? x : apply_op("scan", {x, factor}); }
Expr spread(Expr masses, Expr places) { return apply_op("spread", {masses, places}); }
Expr reverse_scan(Expr x, Expr factor) { return apply_op("reverse_scan", {x, factor}); }

}  // namespace troupe
