// The built-in ops, as functions over expressions. An axis of -1 is the last.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "troupe/graph.h"

namespace troupe {

/// An expression or a plain number, which takes the element type of the expression beside it.
struct Operand {
  Operand(Expr value) : expr(value) {}      // NOLINT(google-explicit-constructor)
  Operand(double value) : number(value) {}  // NOLINT(google-explicit-constructor)

  Expr expr;
  std::optional<double> number;
};

// Element-wise. Smaller operands broadcast to the largest as in NumPy. Two operands never stretch
// each other, so mixing [n] with [n, 1] is an error and not an [n, n] result.
Expr operator+(Operand x, Operand y);
Expr operator-(Operand x, Operand y);
Expr operator*(Operand x, Operand y);
Expr operator/(Operand x, Operand y);
Expr operator-(Expr x);
/// On a tie, `x` is the result and takes the gradient.
Expr minimum(Operand x, Operand y);
Expr maximum(Operand x, Operand y);
Expr clamp(Expr x, Operand low, Operand high);
/// 1 where x < y, else 0.
Expr less(Operand x, Operand y);
/// `x` where the condition is not 0, else `y`.
Expr where(Expr condition, Operand x, Operand y);
Expr abs(Expr x);
/// -1 below 0, else 1. Its gradient is that of x within [-1, 1], and 0 beyond.
Expr sign(Expr x);
Expr square(Expr x);
Expr sqrt(Expr x);
Expr exp(Expr x);
Expr log(Expr x);
/// Unless the exponent is a plain whole number, x must be above 0.
Expr pow(Expr x, Operand exponent);
Expr sin(Expr x);
Expr cos(Expr x);
Expr tanh(Expr x);
Expr sigmoid(Expr x);
Expr relu(Expr x);
Expr elu(Expr x);
/// The form with a tanh.
Expr gelu(Expr x);
Expr silu(Expr x);
Expr softplus(Expr x);
/// Converts to f32, f64 or i32. A real number becomes an integer by dropping its fraction.
Expr cast(Expr x, DType dtype);
Expr stop_gradient(Expr x);
/// Gives `x`, and prints its first value, mean and range whenever it is computed. Use the result in
/// its place: what nothing needs is not computed. Exports leave it out.
[[nodiscard]] Expr print(Expr x, const std::string& label);

// Reductions. With an axis they drop that axis; without one they give a scalar.
Expr sum(Expr x);
Expr sum(Expr x, int axis);
Expr mean(Expr x);
Expr mean(Expr x, int axis);
Expr sum_squares(Expr x);
/// On a tie, the first takes the gradient.
Expr max(Expr x, int axis);
Expr min(Expr x, int axis);
/// The i32 index of the maximum along the last axis. On a tie, the first wins.
Expr argmax(Expr x);
/// Normalises over the last axis.
Expr log_softmax(Expr x);
Expr softmax(Expr x);
/// These order the last axis, of up to 1,024 values, ascending. Equal values keep their order. For
/// the k largest, slice the result.
Expr sort(Expr x);
Expr argsort(Expr x);
/// y[t] = x[t] + factor[t] * y[t - 1] along the first axis, with 0 before the start.
Expr scan(Expr x, Expr factor);
/// y[t] = x[t] + factor[t] * y[t + 1] along the first axis, with 0 past the end. It has no
/// gradient.
Expr reverse_scan(Expr x, Expr factor);
/// Along the last axis, splits each mass between the two indices nearest to its fractional position
/// in `places`, linearly. A position beyond an end counts as that end. It has no gradient.
Expr spread(Expr masses, Expr places);
/// The quantile Huber loss (Dabney et al. 2018) of each of `quantiles`, [rows, n], averaged over
/// its row of `targets`, [rows, m]. `levels` is [n]. Only the quantiles have a gradient.
Expr quantile_huber(Expr quantiles, Expr targets, Expr levels);

// Rearranging.
/// One size may be -1, and is then inferred from the others.
Expr reshape(Expr x, Shape shape);
Expr broadcast_to(Expr x, const Shape& shape);
Expr slice(Expr x, int axis, std::int64_t begin, std::int64_t size);
Expr concat(const std::vector<Expr>& parts, int axis);
/// Exchanges an axis with the next one.
Expr swap_axes(Expr x, int axis);
/// The rows of `x` at the i32 `indices`.
Expr gather(Expr x, Expr indices);
/// Selects one element from each vector along the last axis, by its i32 index.
Expr pick(Expr x, Expr indices);
/// The result is f32, with a new last axis of size `depth`.
Expr one_hot(Expr indices, std::int64_t depth);

/// Samples an i32 index from each distribution along the last axis, given its draw in [0, 1).
Expr choose(Expr probabilities, Expr draws);

// The maths of layers; troupe/layers.h adds their variables. An activation is "identity", "tanh",
// "sigmoid", "relu", "elu", "gelu" or "silu".
Expr activate(Expr x, const std::string& activation);
/// For two matrices, or for each pair from two stacks of [count, rows, columns].
Expr matmul(Expr a, Expr b, bool transpose_a = false, bool transpose_b = false);
/// activation(x weights + bias) for x [rows, in], weights [in, out] and bias [out].
Expr dense(Expr x, Expr weights, Expr bias, const std::string& activation);

struct Sliding {
  std::int64_t stride = 1;
  std::int64_t padding = 0;  ///< On each of the four sides.
};
/// For x [images, height, width, in] and filter [size, size, in, out]. A u8 image is read as
/// pixel / 255.
Expr conv2d(Expr x, Expr filter, Expr bias, Sliding sliding, const std::string& activation);
Expr max_pool(Expr x, std::int64_t size, Sliding sliding);

/// The products of `conv2d` and `dense`, with each filter or column replaced by its signs times its
/// mean magnitude. With `binary_input`, x is replaced by its signs. Gradients pass straight through
/// the signs, and a variable that is used as such weights is clipped to [-1, 1] after each update.
Expr binary_conv2d(Expr x, Expr filter, Sliding sliding, bool binary_input);
Expr binary_dense(Expr x, Expr weights, bool binary_input);

/// An LSTM over time-major rows, [steps * batch]. Gives the state after each step, [rows, 2 units].
/// - `sums`, [rows, 4 units]: the input's share of the input, forget, candidate and output gates.
/// - `recurrent`, [units, 4 units].
/// - `state`, [batch, 2 units]: hidden values, then cell, before the first step. No gradient.
/// - `resets`, [rows]: not 0 where the state is zeroed before the step.
Expr lstm(Expr sums, Expr recurrent, Expr state, Expr resets);
/// The same for a GRU in PyTorch's form, whose state is [batch, units] and `recurrent` [units, 3
/// units]. The blocks of `sums` are for the reset gate, the update gate, the part of the candidate
/// that the reset gate scales, and the rest of the candidate.
Expr gru(Expr sums, Expr recurrent, Expr state, Expr resets);

}  // namespace troupe
