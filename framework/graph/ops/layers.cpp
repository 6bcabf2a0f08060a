#include <fmt/core.h>

#include "builtin_ops.h"
#include "elementwise_math.h"
#include "geometry.h"

namespace troupe {
namespace {

/// Whether the kernels of `dense` and `conv2d` can apply it themselves.
bool is_fused(const std::string& activation) {
  return [&]<class... Functions>(math::List<Functions...>) {
    return ((activation == Functions::kName) || ...);
  }(math::Activations{});
}

void check_activation(const Call& call) {
  const std::string& name = call.attributes.text("activation");
  if (!is_fused(name)) throw Error("there is no activation " + name);
}

/// The gradient before the activation that an op applied to its result.
Expr before_activation(const Backward& b) {
  const std::string& name = b.attributes.text("activation");
  return name == "identity" ? b.gradient : apply_op(name + "_grad", {b.output, b.gradient});
}

Expr bias_gradient(Expr gradient) { return sum(reshape(gradient, {-1, gradient.size(-1)}), 0); }

TensorType matmul_shape(const Call& call) {
  return product_shape(call, call.attributes.integer("transpose_a") != 0,
                       call.attributes.integer("transpose_b") != 0);
}

Expr matmul_gradient(const Backward& b, int input) {
  const bool transpose_a = b.attributes.integer("transpose_a") != 0;
  const bool transpose_b = b.attributes.integer("transpose_b") != 0;
  if (input == 0) {
    return transpose_a ? matmul(b.inputs[1], b.gradient, transpose_b, true)
                       : matmul(b.gradient, b.inputs[1], false, !transpose_b);
  }
  return transpose_b ? matmul(b.gradient, b.inputs[0], true, transpose_a)
                     : matmul(b.inputs[0], b.gradient, !transpose_a, false);
}

TensorType dense_shape(const Call& call) {
  check_activation(call);
  TensorType result = product_shape(call, false, false);
  require(call.inputs[2].shape == Shape{result.shape[1]}, "each column needs one bias");
  return result;
}

Expr dense_gradient(const Backward& b, int input) {
  const Expr gradient = before_activation(b);
  if (input == 0) return matmul(gradient, b.inputs[1], false, true);
  return input == 1 ? matmul(b.inputs[0], gradient, true, false) : bias_gradient(gradient);
}

/// The shape of what a sliding window gives, with `channels` at each position.
Shape slid(const Shape& input, std::int64_t size, std::int64_t channels,
           const Attributes& sliding) {
  require(input.size() == 4, "it takes [images, height, width, channels]");
  const Window window(input, size, sliding);
  require(window.stride >= 1 && size >= 1, "the size and the stride must be at least 1");
  require(window.padding >= 0 && window.padding < size, "the padding must be less than the size");
  if (size > window.padded_height() || size > window.padded_width()) {
    throw Error(fmt::format("a window of {0}x{0} does not fit images of {1}x{2}", size,
                            window.height, window.width));
  }
  return {window.images, window.out_height(), window.out_width(), channels};
}

TensorType conv2d_shape(const Call& call) {
  check_activation(call);
  const Shape shape = convolved(call.inputs[0], call.inputs[1].shape, call.attributes);
  require(call.inputs[2].shape == Shape{shape[3]}, "each filter needs one bias");
  return {call.inputs[1].dtype, shape};
}

TensorType filter_gradient_shape(const Call& call) {
  const Shape& filter = call.attributes.shape("shape");
  require(convolved(call.inputs[0], filter, call.attributes) == call.inputs[1].shape,
          "the gradient does not match the convolution");
  return {call.inputs[1].dtype, filter};
}

TensorType input_gradient_shape(const Call& call) {
  TensorType input{call.inputs[0].dtype, call.attributes.shape("shape")};
  require(convolved(input, call.inputs[0].shape, call.attributes) == call.inputs[1].shape,
          "the gradient does not match the convolution");
  return input;
}

Expr conv2d_gradient(const Backward& b, int input) {
  const Expr gradient = before_activation(b);
  return input == 2 ? bias_gradient(gradient)
                    : convolution_gradient(b, input, b.inputs[1 - input], gradient);
}

TensorType max_pool_shape(const Call& call) {
  const TensorType& input = call.inputs[0];
  const std::int64_t channels = input.shape.empty() ? 0 : input.shape.back();
  return {input.dtype,
          slid(input.shape, call.attributes.integer("size"), channels, call.attributes)};
}

TensorType max_pool_gradient_shape(const Call& call) {
  const TensorType pooled = max_pool_shape(call);
  require(call.inputs[1] == pooled && call.inputs[2] == pooled, "the shapes do not match");
  return call.inputs[0];
}

TensorType batched_shape(const Call& call) {
  Call one = call;
  for (TensorType& input : one.inputs) {
    require(input.shape.size() == 3 && input.shape[0] == call.inputs[0].shape[0],
            "it takes two equally long stacks of matrices");
    input.shape.erase(input.shape.begin());
  }
  TensorType result = matmul_shape(one);
  result.shape.insert(result.shape.begin(), call.inputs[0].shape[0]);
  return result;
}

std::string onnx_batched_matmul(const OnnxCall& c) {
  const auto factor = [&](int input, const char* attribute) {
    return c.integer(attribute) != 0 ? c.transposed(c.x[input], {0, 2, 1}) : c.x[input];
  };
  return c.graph.node("MatMul", {factor(0, "transpose_a"), factor(1, "transpose_b")});
}

std::optional<RowSplit> matmul_rows(const Call& call) {
  if (call.attributes.integer("transpose_a") == 0) return rows_of_first_input(call);
  return call.attributes.integer("transpose_b") == 0 ? summed_over_rows(call) : std::nullopt;
}

/// Each position of the feature maps takes the whole filter once.
double sliding_cost(const TensorType& maps, const TensorType& filter) {
  return static_cast<double>(maps.size()) / static_cast<double>(maps.shape[3]) *
         static_cast<double>(filter.size());
}

std::string onnx_activated(const OnnxCall& c, const std::string& sums) {
  const std::string& activation = c.call.attributes.text("activation");
  return activation == "identity" ? sums : c.graph.node(capitalized(activation), {sums});
}

std::string onnx_matmul(const OnnxCall& c) {
  c.within_rows(c.integer("transpose_a") != 0 ? 0 : 1);
  return c.graph.node("Gemm", c.x,
                      {{"transA", c.integer("transpose_a")}, {"transB", c.integer("transpose_b")}});
}

void add_image_ops(OpRegistry& ops) {
  ops.add(Op{.name = "conv2d",
             .signature = "(x: A, filter: T, bias: T) -> T",
             .attributes = {"stride", "padding", "activation"},
             .help = "a channels-last convolution; u8 pixels are scaled to [0, 1]",
             .shape_rule = conv2d_shape,
             .gradient = conv2d_gradient,
             .row_split = rows_of_first_input,
             .multiply_adds = convolution_cost},
          {.onnx = [](const OnnxCall& c) {
            return onnx_activated(c, c.convolved(c.x[0], {c.x[1], c.x[2]}));
          }});
  ops.add(Op{
      .name = "conv2d_filter_grad",
      .signature = "(x: A, gradient: T) -> T",
      .attributes = {"shape", "stride", "padding"},
      .help = "the gradient of conv2d for its filter",
      .shape_rule = filter_gradient_shape,
      .row_split = summed_over_rows,
      .multiply_adds = [](const Call& call) { return sliding_cost(call.inputs[1], call.output); }});
  ops.add(Op{.name = "conv2d_input_grad",
             .signature = "(filter: T, gradient: T) -> T",
             .attributes = {"shape", "stride", "padding"},
             .help = "the gradient of conv2d for its input",
             .shape_rule = input_gradient_shape,
             .row_split = rows_of_second_input,
             .multiply_adds = [](const Call& call) {
               return sliding_cost(call.inputs[1], call.inputs[0]);
             }});
  ops.add(
      Op{.name = "max_pool",
         .signature = "(x: T) -> T",
         .attributes = {"size", "stride", "padding"},
         .help = "the largest value of each window, channel by channel",
         .shape_rule = max_pool_shape,
         .gradient =
             [](const Backward& b, int) {
               return apply_op("max_pool_grad", {b.inputs[0], b.output, b.gradient}, b.attributes);
             },
         .row_split = row_by_row},
      {.onnx = [](const OnnxCall& c) { return c.slide("MaxPool", c.x, c.integer("size")); }});
  ops.add(Op{.name = "max_pool_grad",
             .signature = "(x: T, y: T, gradient: T) -> T",
             .attributes = {"size", "stride", "padding"},
             .help = "the gradient of max_pool",
             .shape_rule = max_pool_gradient_shape,
             .row_split = row_by_row});
}

}  // namespace

TensorType product_shape(const Call& call, bool transpose_a, bool transpose_b) {
  const Shape& a = call.inputs[0].shape;
  const Shape& b = call.inputs[1].shape;
  require(a.size() == 2 && b.size() == 2, "it takes matrices");
  require(a[transpose_a ? 0 : 1] == b[transpose_b ? 1 : 0], "the inner sizes differ");
  return {call.inputs[0].dtype, {a[transpose_a ? 1 : 0], b[transpose_b ? 0 : 1]}};
}

double product_cost(const Call& call) {
  return static_cast<double>(call.inputs[0].size()) * static_cast<double>(call.output.shape.back());
}

double convolution_cost(const Call& call) { return sliding_cost(call.output, call.inputs[1]); }

Shape convolved(const TensorType& input, const Shape& filter, const Attributes& sliding) {
  require(filter.size() == 4 && filter[0] == filter[1], "a filter is [size, size, in, out]");
  Shape result = slid(input.shape, filter[0], filter[3], sliding);
  require(input.shape[3] == filter[2], "the image and the filter differ in channels");
  return result;
}

Expr convolution_gradient(const Backward& b, int input, Expr other_factor, Expr gradient) {
  return apply_op(input == 0 ? "conv2d_input_grad" : "conv2d_filter_grad", {other_factor, gradient},
                  {{"shape", b.inputs[input].shape()},
                   {"stride", b.attributes.integer("stride")},
                   {"padding", b.attributes.integer("padding")}});
}

void add_layer_ops(OpRegistry& ops) {
  add_image_ops(ops);
  ops.add(Op{.name = "matmul",
             .signature = "(a: T, b: T) -> T",
             .attributes = {"transpose_a", "transpose_b"},
             .help = "the matrix product",
             .shape_rule = matmul_shape,
             .gradient = matmul_gradient,
             .row_split = matmul_rows,
             .multiply_adds = product_cost},
          {.onnx = onnx_matmul});
  ops.add(Op{.name = "dense",
             .signature = "(x: T, weights: T, bias: T) -> T",
             .attributes = {"activation"},
             .help = "activation(x weights + bias)",
             .shape_rule = dense_shape,
             .gradient = dense_gradient,
             .row_split = rows_of_first_input,
             .multiply_adds = product_cost},
          {.onnx = [](const OnnxCall& c) { return onnx_activated(c, c.graph.node("Gemm", c.x)); }});
  ops.add(Op{.name = "batched_matmul",
             .signature = "(a: T, b: T) -> T",
             .attributes = {"transpose_a", "transpose_b"},
             .help = "the matrix product of each pair from two stacks",
             .shape_rule = batched_shape,
             .gradient = matmul_gradient,
             .row_split = row_by_row,
             .multiply_adds = product_cost},
          {.onnx = onnx_batched_matmul});
}

Expr matmul(Expr a, Expr b, bool transpose_a, bool transpose_b) {
  return apply_op(a.shape().size() == 3 ? "batched_matmul" : "matmul", {a, b},
                  {{"transpose_a", transpose_a ? 1 : 0}, {"transpose_b", transpose_b ? 1 : 0}});
}

Expr activate(Expr x, const std::string& activation) {
  if (activation == "gelu") return gelu(x);
  if (activation == "silu") return silu(x);
  if (!is_fused(activation)) throw Error("there is no activation " + activation);
  return activation == "identity" ? x : apply_op(activation, {x});
}

Expr dense(Expr x, Expr weights, Expr bias, const std::string& activation) {
  if (!is_fused(activation)) return activate(dense(x, weights, bias, "identity"), activation);
  return apply_op("dense", {x, weights, bias}, {{"activation", activation}});
}

Expr conv2d(Expr x, Expr filter, Expr bias, Sliding sliding, const std::string& activation) {
  if (!is_fused(activation))
    return activate(conv2d(x, filter, bias, sliding, "identity"), activation);
  return apply_op(
      "conv2d", {x, filter, bias},
      {{"stride", sliding.stride}, {"padding", sliding.padding}, {"activation", activation}});
}

Expr max_pool(Expr x, std::int64_t size, Sliding sliding) {
  return apply_op("max_pool", {x},
                  {{"size", size}, {"stride", sliding.stride}, {"padding", sliding.padding}});
}

}  // namespace troupe
