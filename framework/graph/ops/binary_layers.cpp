// Layers with binary weights. The result comes from the binarised weights, and the gradient goes to
// the real ones that they were made from.
#include "binary_math.h"
#include "builtin_ops.h"

namespace troupe {
namespace {

bool takes_signs(const Attributes& attributes) { return attributes.integer("binary_input") != 0; }

void check_binary_layer(const Call& call) {
  require(call.inputs[2] == call.inputs[1], "the real and the binarized weights differ in shape");
  require(!takes_signs(call.attributes) || is_real(call.inputs[0].dtype),
          "pixels are never negative, so their signs say nothing");
}

TensorType binary_conv2d_shape(const Call& call) {
  check_binary_layer(call);
  return {call.inputs[1].dtype, convolved(call.inputs[0], call.inputs[1].shape, call.attributes)};
}

TensorType binary_dense_shape(const Call& call) {
  check_binary_layer(call);
  return product_shape(call, false, false);
}

/// The chain rule for scale x sign(weights), where the scale is the mean of a filter's magnitudes.
Expr through_binarize(const Backward& b, Expr of_binarized) {
  const auto as_matrix = [](Expr x) { return reshape(x, {-1, x.size(-1)}); };
  const Expr weights = as_matrix(b.inputs[1]), gradient = as_matrix(of_binarized);
  const Expr scales = abs(slice(as_matrix(b.inputs[2]), 0, 0, 1));
  const Expr through_scale = sign(weights) * mean(gradient * sign(weights), 0);
  return reshape(scales * straight_through(weights, gradient) + through_scale,
                 of_binarized.shape());
}

/// `product_gradient` is as `convolution_gradient`.
template <Expr (*product_gradient)(const Backward&, int, Expr, Expr)>
Expr binary_layer_gradient(const Backward& b, int input) {
  const Expr x = b.inputs[0];
  const bool signs = takes_signs(b.attributes);
  if (input == 2) return {};
  if (input == 1)
    return through_binarize(b, product_gradient(b, 1, signs ? sign(x) : x, b.gradient));
  const Expr gradient = product_gradient(b, 0, b.inputs[2], b.gradient);
  return signs ? straight_through(x, gradient) : gradient;
}

Expr matrix_product_gradient(const Backward& /*backward*/, int input, Expr other, Expr gradient) {
  return input == 0 ? matmul(gradient, other, false, true) : matmul(other, gradient, true, false);
}

TensorType binarize_shape(const Call& call) {
  require(call.inputs[0].shape.size() >= 2, "the weights are [..., filters]");
  return call.inputs[0];
}

TensorType unpacked_shape(const Call& call) {
  TensorType weights{call.inputs[1].dtype, call.attributes.shape("shape")};
  require(!weights.shape.empty() && call.inputs[1].shape == Shape{weights.shape.back()},
          "each filter needs one scale");
  require(call.inputs[0].shape == Shape{math::packed_bytes(weights.size())},
          "each weight needs one bit");
  return weights;
}

std::string onnx_layer_input(const OnnxCall& c) {
  return takes_signs(c.call.attributes) ? c.sign() : c.x[0];
}

std::string onnx_unpack_signs(const OnnxCall& c) {
  OnnxGraph& graph = c.graph;
  const std::string bytes = c.with_last_axis(graph.cast(c.x[0], OnnxGraph::Type::i64));
  const std::string shifted =
      graph.node("Div", {bytes, graph.integers({1, 2, 4, 8, 16, 32, 64, 128})});
  const std::string bits = graph.reshape(graph.node("Mod", {shifted, graph.integers({2})}), {-1});
  const std::string negative =
      graph.reshape(graph.slice(bits, 0, 0, c.call.output.size()), c.call.output.shape);
  return graph.node("Where", {graph.cast(negative, OnnxGraph::Type::boolean),
                              graph.node("Neg", {c.x[1]}), c.x[1]});
}

}  // namespace

void add_binary_layer_ops(OpRegistry& ops) {
  ops.add(Op{.name = "binarize",
             .signature = "(weights: T) -> T",
             .help = "each filter's signs, times the mean of its magnitudes",
             .shape_rule = binarize_shape,
             .gradient = zero_gradient},
          {.weight_bound = 1, .binarized_input = 0});
  ops.add(Op{.name = "unpack_signs",
             .signature = "(signs: u8, scales: T) -> T",
             .attributes = {"shape"},
             .help = "binarized weights, from a bit for each weight and a scale for each filter",
             .shape_rule = unpacked_shape},
          {.onnx = onnx_unpack_signs});
  ops.add(Op{.name = "BinaryConv2D",
             .signature = "(x: A, filter: T, binarized: T) -> T",
             .attributes = {"stride", "padding", "binary_input"},
             .help = "convolves x, or its signs, with binarize(filter), and trains the filter",
             .shape_rule = binary_conv2d_shape,
             .gradient = binary_layer_gradient<convolution_gradient>,
             .row_split = rows_of_first_input,
             .multiply_adds = convolution_cost},
          {.onnx = [](const OnnxCall& c) { return c.convolved(onnx_layer_input(c), {c.x[2]}); },
           .binarized_input = 1});
  ops.add(Op{.name = "BinaryDense",
             .signature = "(x: T, weights: T, binarized: T) -> T",
             .attributes = {"binary_input"},
             .help = "multiplies x, or its signs, by binarize(weights), and trains the weights",
             .shape_rule = binary_dense_shape,
             .gradient = binary_layer_gradient<matrix_product_gradient>,
             .row_split = rows_of_first_input,
             .multiply_adds = product_cost},
          {.onnx =
               [](const OnnxCall& c) {
                 return c.graph.node("MatMul", {onnx_layer_input(c), c.x[2]});
               },
           .binarized_input = 1});
}

}  // namespace troupe
