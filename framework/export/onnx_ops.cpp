#include "onnx_ops.h"

#include <algorithm>
#include <numeric>

#include "troupe/error.h"

namespace troupe {
namespace {

using Name = OnnxModel::Name;
using OnnxType = OnnxModel::Type;

/// Those that ONNX has as they are.
const std::map<std::string, std::string>& twins() {
  static const std::map<std::string, std::string> names{{"negate", "Neg"},
                                                        {"abs", "Abs"},
                                                        {"sqrt", "Sqrt"},
                                                        {"exp", "Exp"},
                                                        {"log", "Log"},
                                                        {"tanh", "Tanh"},
                                                        {"sigmoid", "Sigmoid"},
                                                        {"relu", "Relu"},
                                                        {"elu", "Elu"},
                                                        {"softplus", "Softplus"},
                                                        {"add", "Add"},
                                                        {"subtract", "Sub"},
                                                        {"multiply", "Mul"},
                                                        {"divide", "Div"},
                                                        {"minimum", "Min"},
                                                        {"maximum", "Max"},
                                                        {"log_softmax", "LogSoftmax"},
                                                        {"copy", "Identity"},
                                                        {"stop_gradient", "Identity"}};
  return names;
}

/// One call, and a method for each op that needs more than its twin.
struct OnnxCall {
  std::int64_t integer(const char* attribute) const { return call.attributes.integer(attribute); }
  DType dtype() const { return call.output.dtype; }
  std::int64_t last_axis() const { return std::ssize(call.inputs[0].shape) - 1; }

  /// Gives the axis, which must not be the batch's.
  std::int64_t within_rows(std::int64_t axis, std::size_t input = 0) const {
    if (!OnnxModel::has_batch(call.inputs[input].shape[axis])) return axis;
    throw ConfigError("op " + op + " has no ONNX form where it mixes the rows of a batch");
  }
  /// For element-wise ops. One element of a higher rank would raise the rank of ONNX's result.
  std::vector<Name> broadcastable() const {
    std::vector<Name> names = x;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Shape& shape = call.inputs[i].shape;
      if (shape.size() > call.output.shape.size()) names[i] = model.reshape(x[i], {});
    }
    return names;
  }
  Name activated(const Name& sums) const {
    const std::string& activation = call.attributes.text("activation");
    return activation == "identity" ? sums : model.node(twins().at(activation), {sums});
  }
  Name transposed(const Name& value, const Shape& order) const {
    return model.node("Transpose", {value}, {{"perm", order}});
  }
  Name with_last_axis(const Name& value) const {
    return model.node("Unsqueeze", {value, model.integers({-1})});
  }
  /// ONNX's images have their channels first.
  Name slide(const char* onnx_op, std::vector<Name> inputs, std::int64_t size) const {
    inputs[0] = transposed(inputs[0], {0, 3, 1, 2});
    const Attributes window{{"kernel_shape", Shape(2, size)},
                            {"strides", Shape(2, integer("stride"))},
                            {"pads", Shape(4, integer("padding"))}};
    return transposed(model.node(onnx_op, inputs, window), {0, 2, 3, 1});
  }

  Name square() const { return model.node("Mul", {x[0], x[0]}); }
  Name less() const {
    return model.cast(model.node("Less", broadcastable()), OnnxModel::type_of(dtype()));
  }
  Name where() const {
    const std::vector<Name> names = broadcastable();
    return model.where(names[0], dtype(), names[1], names[2]);
  }
  /// A narrow integer is held as f32, so only the way through i32 drops a fraction.
  Name cast() const {
    const bool truncates = is_real(call.inputs[0].dtype) && !is_real(dtype());
    return model.cast(truncates && size_of(dtype()) < 4 ? model.cast(x[0], OnnxType::i32) : x[0],
                      OnnxModel::type_of(dtype()));
  }
  Name reshape() const { return model.reshape(x[0], call.output.shape); }
  Name repeat() const { return model.expand(x[0], call.output.shape); }
  Name slice() const {
    return model.slice(x[0], within_rows(integer("axis")), integer("begin"), integer("size"));
  }
  Name concat() const { return model.concat(x, integer("axis")); }
  Name swap_axes() const {
    Shape order(call.output.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[integer("axis")], order[integer("axis") + 1]);
    return transposed(x[0], order);
  }
  Name gather() const { return model.node("Gather", x, {{"axis", within_rows(0)}}); }
  Name pick() const {
    const Name picked = model.node("GatherElements", {x[0], with_last_axis(x[1])},
                                   {{"axis", within_rows(last_axis())}});
    return model.reshape(picked, call.output.shape);
  }
  Name place() const {
    Shape places(integer("depth"));
    std::iota(places.begin(), places.end(), 0);
    const Name hit = model.node(
        "Equal", {with_last_axis(model.cast(x[1], OnnxType::i64)), model.integers(places)});
    return model.node("Where", {hit, with_last_axis(x[0]), model.scalar(dtype(), 0)});
  }
  Name sum() const {
    return model.node("ReduceSum", {x[0], model.integers({within_rows(integer("axis"))})},
                      {{"keepdims", 0}});
  }
  Name argmax() const {
    return model.cast(
        model.node("ArgMax", x, {{"axis", within_rows(last_axis())}, {"keepdims", 0}}),
        OnnxType::i32);
  }
  Name matmul() const {
    within_rows(integer("transpose_a") != 0 ? 0 : 1);
    return model.node("Gemm", x,
                      {{"transA", integer("transpose_a")}, {"transB", integer("transpose_b")}});
  }
  Name dense() const { return activated(model.node("Gemm", x)); }
  Name convolved(const Name& pixels, const Name& filter, const std::vector<Name>& bias) const {
    Name image = model.cast(pixels, OnnxModel::type_of(dtype()));
    if (call.inputs[0].dtype == DType::u8)
      image = model.node("Div", {image, model.scalar(dtype(), 255)});
    std::vector<Name> inputs{image, transposed(filter, {3, 2, 0, 1})};
    inputs.insert(inputs.end(), bias.begin(), bias.end());
    return slide("Conv", inputs, call.inputs[1].shape[0]);
  }
  Name conv2d() const { return activated(convolved(x[0], x[1], {x[2]})); }
  /// ONNX's own gives 0 for 0.
  Name sign() const {
    return model.node("Where", {model.node("Less", {x[0], model.scalar(dtype(), 0)}),
                                model.scalar(dtype(), -1), model.scalar(dtype(), 1)});
  }
  Name binary_layer_input() const { return integer("binary_input") != 0 ? sign() : x[0]; }
  Name binary_conv2d() const { return convolved(binary_layer_input(), x[2], {}); }
  Name binary_dense() const { return model.node("MatMul", {binary_layer_input(), x[2]}); }
  Name unpack_signs() const {
    const Name bytes = with_last_axis(model.cast(x[0], OnnxType::i64));
    const Name shifted = model.node("Div", {bytes, model.integers({1, 2, 4, 8, 16, 32, 64, 128})});
    const Name bits = model.reshape(model.node("Mod", {shifted, model.integers({2})}), {-1});
    const Name negative =
        model.reshape(model.slice(bits, 0, 0, call.output.size()), call.output.shape);
    return model.node("Where",
                      {model.cast(negative, OnnxType::boolean), model.node("Neg", {x[1]}), x[1]});
  }
  Name max_pool() const { return slide("MaxPool", x, integer("size")); }
  /// Acting takes one step at a time.
  Name lstm() const {
    if (call.inputs[2] != call.output)
      throw ConfigError("op lstm has an ONNX form only for one step");
    const std::int64_t units = call.inputs[1].shape[0];
    const auto part = [&](const Name& of, int index) {
      return model.slice(of, 1, index * units, units);
    };
    const Name before = model.where(with_last_axis(x[3]), dtype(), model.scalar(dtype(), 0), x[2]);
    const Name sums = model.node("Gemm", {part(before, 0), x[1], x[0]});
    const auto gated = [&](int gate, const Name& value) {
      return model.node("Mul", {model.node("Sigmoid", {part(sums, gate)}), value});
    };
    const Name cell = model.node(
        "Add", {gated(1, part(before, 1)), gated(0, model.node("Tanh", {part(sums, 2)}))});
    return model.concat({gated(3, model.node("Tanh", {cell})), cell}, 1);
  }

  OnnxModel& model;
  const std::string& op;
  const Call& call;
  std::vector<Name> x;
};

}  // namespace

Name add_onnx_form(OnnxModel& model, const std::string& op, const Call& call,
                   std::vector<Name> inputs) {
  static const std::map<std::string, Name (OnnxCall::*)() const> forms{
      {"square", &OnnxCall::square},
      {"less", &OnnxCall::less},
      {"where", &OnnxCall::where},
      {"cast", &OnnxCall::cast},
      {"reshape", &OnnxCall::reshape},
      {"repeat", &OnnxCall::repeat},
      {"slice", &OnnxCall::slice},
      {"concat", &OnnxCall::concat},
      {"swap_axes", &OnnxCall::swap_axes},
      {"gather", &OnnxCall::gather},
      {"pick", &OnnxCall::pick},
      {"place", &OnnxCall::place},
      {"sum", &OnnxCall::sum},
      {"argmax", &OnnxCall::argmax},
      {"matmul", &OnnxCall::matmul},
      {"dense", &OnnxCall::dense},
      {"conv2d", &OnnxCall::conv2d},
      {"sign", &OnnxCall::sign},
      {"BinaryConv2D", &OnnxCall::binary_conv2d},
      {"BinaryDense", &OnnxCall::binary_dense},
      {"unpack_signs", &OnnxCall::unpack_signs},
      {"max_pool", &OnnxCall::max_pool},
      {"lstm", &OnnxCall::lstm}};
  const OnnxCall onnx{model, op, call, std::move(inputs)};
  if (twins().contains(op)) return model.node(twins().at(op), onnx.broadcastable());
  if (!forms.contains(op)) throw ConfigError("op " + op + " has no ONNX form");
  return (onnx.*forms.at(op))();
}

}  // namespace troupe
