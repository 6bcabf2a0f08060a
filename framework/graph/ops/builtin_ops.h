#pragma once

#include <string>

#include "onnx_call.h"
#include "op_registry.h"
#include "require.h"
#include "troupe/ops.h"

namespace troupe {

/// Every built-in op, without any kernel.
OpRegistry builtin_ops();

// Each has a file in this folder, which defines a family of ops and their functions in
// troupe/ops.h.
void add_applier_ops(OpRegistry& ops);
void add_binary_layer_ops(OpRegistry& ops);
void add_collective_ops(OpRegistry& ops);
void add_elementwise_ops(OpRegistry& ops);
void add_layer_ops(OpRegistry& ops);
void add_moment_ops(OpRegistry& ops);
void add_movement_ops(OpRegistry& ops);
void add_recurrent_ops(OpRegistry& ops);
void add_reduction_ops(OpRegistry& ops);
void add_sampling_ops(OpRegistry& ops);
void add_sorting_ops(OpRegistry& ops);

// Parts that the definitions share.

/// Applies an op in the graph of its first input.
Expr apply_op(std::string_view op, const std::vector<Expr>& inputs, Attributes attributes = {});

TensorType same_as_first(const Call& call);
/// Marks an op whose result counts as a constant.
Expr zero_gradient(const Backward& backward, int input);
/// The attribute "axis", checked against input 0.
std::int64_t checked_axis(const Call& call);
/// Counts a negative axis from the end.
std::int64_t absolute_axis(Expr x, int axis);
/// The shape of input 0 without its last axis.
Shape leading_shape(const Call& call);
/// The type of the matrix product of inputs 0 and 1.
TensorType product_shape(const Call& call, bool transpose_a, bool transpose_b);
Shape convolved(const TensorType& input, const Shape& filter, const Attributes& sliding);
/// The gradient for input 0, the image, or input 1, the filter. `other_factor` is the other input.
Expr convolution_gradient(const Backward& backward, int input, Expr other_factor, Expr gradient);
/// `rows` rows of zeros, with each row of `values` added at its index. It is the gradient of
/// `gather`.
Expr scatter_add(Expr values, Expr indices, std::int64_t rows);
/// Lets a gradient pass through the sign of `x` where that lies within [-1, 1].
Expr straight_through(Expr x, Expr gradient);

// Rules for `Op::row_split`.
/// Each row of the result comes from the same row of every input.
std::optional<RowSplit> row_by_row(const Call& call);
/// The same for an op along the last axis of input 0, unless that is its only axis.
std::optional<RowSplit> row_by_row_unless_flat(const Call& call);
/// The same for an op with the attribute "axis", unless that is the first.
std::optional<RowSplit> row_by_row_unless_first_axis(const Call& call);
/// For a layer: input 0 has the rows, and the other inputs are its weights.
std::optional<RowSplit> rows_of_first_input(const Call& call);
/// For a lookup: input 1 has the rows.
std::optional<RowSplit> rows_of_second_input(const Call& call);
std::optional<RowSplit> summed_over_rows(const Call& call);

// Rules for `Op::multiply_adds`.
double product_cost(const Call& call);
double convolution_cost(const Call& call);

}  // namespace troupe
