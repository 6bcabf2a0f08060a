#include "builtin_ops.h"

namespace troupe {

OpRegistry builtin_ops() {
  OpRegistry ops;
  add_applier_ops(ops);
  add_binary_layer_ops(ops);
  add_collective_ops(ops);
  add_elementwise_ops(ops);
  add_layer_ops(ops);
  add_moment_ops(ops);
  add_movement_ops(ops);
  add_recurrent_ops(ops);
  add_reduction_ops(ops);
  add_sampling_ops(ops);
  add_sorting_ops(ops);
  return ops;
}

Expr apply_op(std::string_view op, const std::vector<Expr>& inputs, Attributes attributes) {
  if (inputs.empty()) throw Error("op " + std::string(op) + " was given no input");
  return inputs.front().graph().call(op, inputs, std::move(attributes));
}

TensorType same_as_first(const Call& call) { return call.inputs[0]; }

Expr zero_gradient(const Backward& /*backward*/, int /*input*/) { return {}; }

std::int64_t checked_axis(const Call& call) {
  const std::int64_t axis = call.attributes.integer("axis");
  require(axis >= 0 && axis < std::ssize(call.inputs[0].shape), "there is no such axis");
  return axis;
}

std::int64_t absolute_axis(Expr x, int axis) {
  return axis < 0 ? std::ssize(x.shape()) + axis : axis;
}

Shape leading_shape(const Call& call) {
  const Shape& shape = call.inputs[0].shape;
  require(!shape.empty(), "a scalar has no last axis");
  return {shape.begin(), shape.end() - 1};
}

std::optional<RowSplit> row_by_row(const Call& call) {
  return RowSplit{std::vector(call.inputs.size(), true)};
}

std::optional<RowSplit> row_by_row_unless_flat(const Call& call) {
  return call.inputs[0].shape.size() > 1 ? row_by_row(call) : std::nullopt;
}

std::optional<RowSplit> row_by_row_unless_first_axis(const Call& call) {
  return call.attributes.integer("axis") != 0 ? row_by_row(call) : std::nullopt;
}

std::optional<RowSplit> rows_of_first_input(const Call& call) {
  RowSplit split{std::vector(call.inputs.size(), false)};
  split.cut[0] = true;
  return split;
}

std::optional<RowSplit> rows_of_second_input(const Call& /*call*/) {
  return RowSplit{{false, true}};
}

std::optional<RowSplit> summed_over_rows(const Call& call) {
  return RowSplit{.cut = std::vector(call.inputs.size(), true), .sums = true};
}

}  // namespace troupe
