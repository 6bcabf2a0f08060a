#include <algorithm>

#include <cmath>
#include <numbers>
#include "builtin_ops.h"

namespace troupe {
namespace {

using Gradient = Expr (*)(const Backward&, int);

bool smaller(const TensorType& a, const TensorType& b) {
  return std::pair(a.size(), a.shape.size()) < std::pair(b.size(), b.shape.size());
}

/// A kernel takes inputs of the result's shape, or of one element.
TensorType elementwise_shape(const Call& call) {
  const TensorType& result = *std::ranges::max_element(call.inputs, smaller);
  for (const TensorType& input : call.inputs) {
    require(input.size() == 1 || input == result, "the shapes do not match");
  }
  return result;
}

/// An input of one element is not cut.
std::optional<RowSplit> elementwise_rows(const Call& call) {
  RowSplit split{.in_place = true};
  for (const TensorType& input : call.inputs) split.cut.push_back(input.shape == call.output.shape);
  return split;
}

Op unary_op(const std::string& name, const char* help, Gradient gradient) {
  return {name, "(x: T) -> T", {}, help, same_as_first, gradient, nullptr, elementwise_rows};
}

bool broadcasts(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; });
}

Expr elementwise(std::string_view op, std::initializer_list<Operand> operands) {
  Expr largest;
  for (const Operand& operand : operands) {
    if (operand.number) continue;
    if (!largest || smaller(largest.type(), operand.expr.type())) largest = operand.expr;
  }
  std::vector<Expr> inputs;
  for (const Operand& operand : operands) {
    const Expr x = operand.number
                       ? largest.graph().constant({largest.dtype(), {}}, {*operand.number})
                       : operand.expr;
    const bool stretch = x.size() > 1 && broadcasts(x.shape(), largest.shape());
    inputs.push_back(stretch ? broadcast_to(x, largest.shape()) : x);
  }
  return apply_op(op, inputs);
}

/// An input of one element was used everywhere, so its gradient is the sum.
Expr fitted(const Backward& b, int input, Expr gradient) {
  const Expr x = b.inputs[input];
  return x.size() == 1 ? reshape(sum(gradient), x.shape()) : gradient;
}

/// Sends the gradient to one of two inputs, element by element.
Expr routed(const Backward& b, int input, Expr condition, bool when) {
  return fitted(b, input, when ? where(condition, b.gradient, 0) : where(condition, 0, b.gradient));
}

std::string onnx_square(const OnnxCall& c) { return c.graph.node("Mul", {c.x[0], c.x[0]}); }

std::string onnx_less(const OnnxCall& c) {
  return c.graph.cast(c.graph.node("Less", c.broadcastable()), OnnxGraph::type_of(c.dtype()));
}

std::string onnx_where(const OnnxCall& c) {
  const std::vector<std::string> x = c.broadcastable();
  return c.graph.where(x[0], c.dtype(), x[1], x[2]);
}

/// A narrow integer is held as f32, so only the way through i32 drops a fraction.
std::string onnx_cast(const OnnxCall& c) {
  const bool truncates = is_real(c.call.inputs[0].dtype) && size_of(c.dtype()) < 4;
  return c.graph.cast(truncates ? c.graph.cast(c.x[0], OnnxGraph::Type::i32) : c.x[0],
                      OnnxGraph::type_of(c.dtype()));
}

void add_unary_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, const char* help, OnnxForm onnx, Gradient gradient) {
    ops.add(unary_op(name, help, gradient), {.onnx = std::move(onnx)});
  };
  add("negate", "-x", onnx_twin("Neg"), [](const Backward& b, int) { return -b.gradient; });
  add("abs", "|x|", onnx_twin("Abs"), [](const Backward& b, int) {
    return b.gradient * (less(0, b.inputs[0]) - less(b.inputs[0], 0));
  });
  add("sign", "-1 below 0, else 1; the gradient passes straight through within [-1, 1]",
      &OnnxCall::sign,
      [](const Backward& b, int) { return straight_through(b.inputs[0], b.gradient); });
  add("square", "x^2", onnx_square,
      [](const Backward& b, int) { return 2 * b.gradient * b.inputs[0]; });
  add("sqrt", "the square root", onnx_twin("Sqrt"),
      [](const Backward& b, int) { return b.gradient / (2 * b.output); });
  add("exp", "e^x", onnx_twin("Exp"), [](const Backward& b, int) { return b.gradient * b.output; });
  add("log", "the natural logarithm", onnx_twin("Log"),
      [](const Backward& b, int) { return b.gradient / b.inputs[0]; });
  add("sin", "the sine", onnx_twin("Sin"),
      [](const Backward& b, int) { return b.gradient * cos(b.inputs[0]); });
  add("cos", "the cosine", onnx_twin("Cos"),
      [](const Backward& b, int) { return -b.gradient * sin(b.inputs[0]); });
  add("softplus", "log(1 + e^x)", onnx_twin("Softplus"),
      [](const Backward& b, int) { return b.gradient * sigmoid(b.inputs[0]); });
}

void add_activation_ops(OpRegistry& ops) {
  const auto add = [&](const std::string& name, const char* help, Gradient gradient) {
    ops.add(unary_op(name, help, gradient), {.onnx = onnx_twin(capitalized(name))});
    ops.add(Op{.name = name + "_grad",
               .signature = "(y: T, gradient: T) -> T",
               .help = "the gradient of " + name + ", from its result",
               .shape_rule = elementwise_shape,
               .row_split = elementwise_rows});
  };
  add("tanh", "the hyperbolic tangent", [](const Backward& b, int) {
    return apply_op("tanh_grad", {b.output, b.gradient});
  });
  add("sigmoid", "1 / (1 + e^-x)", [](const Backward& b, int) {
    return apply_op("sigmoid_grad", {b.output, b.gradient});
  });
  add("relu", "max(x, 0)", [](const Backward& b, int) {
    return apply_op("relu_grad", {b.output, b.gradient});
  });
  add("elu", "x above 0, else e^x - 1", [](const Backward& b, int) {
    return apply_op("elu_grad", {b.output, b.gradient});
  });
}

void add_two_operand_ops(OpRegistry& ops) {
  const auto add = [&](const char* name, const char* help, OnnxForm onnx, Gradient gradient) {
    ops.add(Op{name,
               "(x: T, y: T) -> T",
               {},
               help,
               elementwise_shape,
               gradient,
               nullptr,
               elementwise_rows},
            {.onnx = std::move(onnx)});
  };
  add("add", "x + y", onnx_twin("Add"),
      [](const Backward& b, int i) { return fitted(b, i, b.gradient); });
  add("subtract", "x - y", onnx_twin("Sub"),
      [](const Backward& b, int i) { return fitted(b, i, i == 0 ? b.gradient : -b.gradient); });
  add("multiply", "x y", onnx_twin("Mul"),
      [](const Backward& b, int i) { return fitted(b, i, b.gradient * b.inputs[1 - i]); });
  add("divide", "x / y", onnx_twin("Div"), [](const Backward& b, int i) {
    const Expr share = b.gradient / b.inputs[1];
    return fitted(b, i, i == 0 ? share : -share * b.output);
  });
  add("minimum", "the smaller of x and y", onnx_twin("Min"), [](const Backward& b, int i) {
    return routed(b, i, less(b.inputs[1], b.inputs[0]), i == 1);
  });
  add("maximum", "the larger of x and y", onnx_twin("Max"), [](const Backward& b, int i) {
    return routed(b, i, less(b.inputs[0], b.inputs[1]), i == 1);
  });
  add("less", "1 where x < y, else 0", onnx_less, zero_gradient);
}

TensorType cast_shape(const Call& call) {
  for (const DType dtype : {DType::f32, DType::f64, DType::i32}) {
    if (call.attributes.text("to") == name_of(dtype)) return {dtype, call.inputs[0].shape};
  }
  throw Error("the result must be f32, f64 or i32");
}

}  // namespace

void add_elementwise_ops(OpRegistry& ops) {
  add_unary_ops(ops);
  add_activation_ops(ops);
  add_two_operand_ops(ops);
  ops.add(Op{.name = "where",
             .signature = "(condition: T, x: T, y: T) -> T",
             .help = "x where the condition is not 0, else y",
             .shape_rule = elementwise_shape,
             .gradient = [](const Backward& b,
                            int i) { return i == 0 ? Expr() : routed(b, i, b.inputs[0], i == 1); },
             .row_split = elementwise_rows},
          {.onnx = onnx_where});
  ops.add(
      Op{.name = "cast",
         .signature = "(x: A) -> B",
         .attributes = {"to"},
         .help = "x as another element type",
         .shape_rule = cast_shape,
         .gradient = [](const Backward& b, int) { return cast(b.gradient, b.inputs[0].dtype()); },
         .row_split = row_by_row},
      {.onnx = onnx_cast});
}

Expr operator+(Operand x, Operand y) { return elementwise("add", {x, y}); }
Expr operator-(Operand x, Operand y) { return elementwise("subtract", {x, y}); }
Expr operator*(Operand x, Operand y) { return elementwise("multiply", {x, y}); }
Expr operator/(Operand x, Operand y) { return elementwise("divide", {x, y}); }
Expr operator-(Expr x) { return apply_op("negate", {x}); }
Expr minimum(Operand x, Operand y) { return elementwise("minimum", {x, y}); }
Expr maximum(Operand x, Operand y) { return elementwise("maximum", {x, y}); }
Expr clamp(Expr x, Operand low, Operand high) { return minimum(maximum(x, low), high); }
Expr less(Operand x, Operand y) { return elementwise("less", {x, y}); }
Expr where(Expr condition, Operand x, Operand y) { return elementwise("where", {condition, x, y}); }
Expr abs(Expr x) { return apply_op("abs", {x}); }
Expr sign(Expr x) { return apply_op("sign", {x}); }
Expr square(Expr x) { return apply_op("square", {x}); }
Expr sqrt(Expr x) { return apply_op("sqrt", {x}); }
Expr exp(Expr x) { return apply_op("exp", {x}); }
Expr log(Expr x) { return apply_op("log", {x}); }
Expr tanh(Expr x) { return apply_op("tanh", {x}); }
Expr sigmoid(Expr x) { return apply_op("sigmoid", {x}); }
Expr relu(Expr x) { return apply_op("relu", {x}); }
Expr elu(Expr x) { return apply_op("elu", {x}); }
Expr softplus(Expr x) { return apply_op("softplus", {x}); }

Expr sin(Expr x) { return apply_op("sin", {x}); }
Expr cos(Expr x) { return apply_op("cos", {x}); }
Expr silu(Expr x) { return x * sigmoid(x); }

Expr gelu(Expr x) {
  // (1 + tanh(u)) / 2 is the sigmoid of 2u.
  const double slope = 2 * std::sqrt(2 / std::numbers::pi);
  return x * sigmoid(x * (slope + slope * 0.044715 * square(x)));
}

Expr pow(Expr x, Operand exponent) {
  const double whole = exponent.number.value_or(0.5);
  if (whole != std::floor(whole) || std::abs(whole) > 1e6) return exp(exponent * log(x));
  if (whole < 0) return 1 / pow(x, -whole);
  if (whole < 2) return whole == 0 ? x.graph().constant(x.type(), {1}) : x;
  const Expr even = square(pow(x, std::floor(whole / 2)));
  return std::fmod(whole, 2) == 0 ? even : even * x;
}

Expr straight_through(Expr x, Expr gradient) { return where(less(1, abs(x)), 0, gradient); }

Expr cast(Expr x, DType dtype) {
  return x.dtype() == dtype ? x : apply_op("cast", {x}, {{"to", std::string(name_of(dtype))}});
}

}  // namespace troupe
