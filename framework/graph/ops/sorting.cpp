// Ops on the order of values: sorting, the extremes, and the loss of quantile regression.
#include "builtin_ops.h"

namespace troupe {
namespace {

TensorType sorted_shape(const Call& call) {
  const TensorType& x = call.inputs[0];
  require(!x.shape.empty() && x.shape.back() <= 1024, "it sorts a last axis of up to 1,024 values");
  return x;
}

double sorting_cost(const Call& call) {
  return static_cast<double>(call.output.size()) * static_cast<double>(call.output.shape.back());
}

/// Each element takes the gradient of the place that it went to.
Expr sort_gradient(const Backward& b, int /*input*/) {
  const Expr ranks = argsort(cast(argsort(b.inputs[0]), DType::f32));
  Shape square = ranks.shape();
  square.insert(square.end() - 1, 1);
  const Expr each = reshape(b.gradient, square);
  square.end()[-2] = square.back();
  return pick(broadcast_to(each, square), ranks);
}

std::string onnx_argsort(const OnnxCall& c) {
  return c.graph.cast(
      c.graph.ascending_order(c.x[0], c.within_rows(-1), c.call.output.shape.back()),
      OnnxGraph::Type::i32);
}

std::string onnx_sort(const OnnxCall& c) {
  return c.graph.node("GatherElements", {c.x[0], onnx_argsort(c)}, {{"axis", c.within_rows(-1)}});
}

TensorType quantile_shape(const Call& call) {
  const Shape &quantiles = call.inputs[0].shape, &targets = call.inputs[1].shape;
  require(quantiles.size() == 2 && targets.size() == 2 && targets[0] == quantiles[0],
          "it takes [rows, quantiles] and [rows, targets]");
  require(call.inputs[2].shape == Shape{quantiles[1]}, "each quantile needs one level");
  return call.inputs[0];
}

Expr quantile_gradient(const Backward& b, int input) {
  require(input == 0,
          "op quantile_huber has a gradient only for its quantiles; put the rest in stop_gradient");
  return b.gradient * apply_op("quantile_huber_slope", b.inputs);
}

Op quantile_op(const char* name, const char* help, Expr (*gradient)(const Backward&, int)) {
  return {.name = name,
          .signature = "(quantiles: T, targets: T, levels: T) -> T",
          .help = help,
          .shape_rule = quantile_shape,
          .gradient = gradient,
          .row_split =
              [](const Call&) {
                return std::optional(RowSplit{{true, true, false}});
              },
          .multiply_adds =
              [](const Call& call) {
                return 8 * static_cast<double>(call.output.size()) *
                       static_cast<double>(call.inputs[1].shape[1]);
              }};
}

}  // namespace

void add_sorting_ops(OpRegistry& ops) {
  ops.add(Op{.name = "sort",
             .signature = "(x: T) -> T",
             .help = "the values along the last axis, in ascending order",
             .shape_rule = sorted_shape,
             .gradient = sort_gradient,
             .row_split = row_by_row_unless_flat,
             .multiply_adds = sorting_cost},
          {.onnx = onnx_sort});
  ops.add(Op{.name = "argsort",
             .signature = "(x: T) -> i32",
             .help = "the indices that sort the last axis",
             .shape_rule =
                 [](const Call& call) {
                   return TensorType{DType::i32, sorted_shape(call).shape};
                 },
             .row_split = row_by_row_unless_flat,
             .multiply_adds = sorting_cost},
          {.onnx = onnx_argsort});
  ops.add(quantile_op("quantile_huber",
                      "the quantile Huber loss of each quantile, averaged over its row's targets",
                      quantile_gradient));
  ops.add(
      quantile_op("quantile_huber_slope", "the slope of quantile_huber in each quantile", nullptr));
}

Expr sort(Expr x) { return apply_op("sort", {x}); }
Expr argsort(Expr x) { return apply_op("argsort", {x}); }

Expr max(Expr x, int axis) {
  x.size(axis);  // it throws if there is no such axis
  for (auto at = static_cast<int>(absolute_axis(x, axis)); at + 1 < std::ssize(x.shape()); ++at)
    x = swap_axes(x, at);
  return pick(x, argmax(x));
}

Expr min(Expr x, int axis) { return -max(-x, axis); }

Expr quantile_huber(Expr quantiles, Expr targets, Expr levels) {
  return apply_op("quantile_huber", {quantiles, targets, levels});
}

}  // namespace troupe
