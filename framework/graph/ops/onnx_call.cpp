#include "onnx_call.h"

#include <algorithm>
#include <array>

#include "host_tensor.h"
#include "troupe/error.h"

namespace troupe {

OnnxGraph::Type OnnxGraph::type_of(DType dtype) {
  return size_of(dtype) < 4 ? Type::f32 : stored_type(dtype);
}

OnnxGraph::Type OnnxGraph::stored_type(DType dtype) {
  constexpr std::array kTypes{Type::f32, Type::f64, Type::u8,  Type::i8,
                              Type::u16, Type::i16, Type::i32, Type::i64};
  return kTypes.at(static_cast<std::size_t>(dtype));
}

OnnxGraph::Name OnnxGraph::scalar(DType dtype, double value) {
  if (type_of(dtype) == Type::f32) dtype = DType::f32;
  return constant({dtype, {}}, HostTensor::from_values({dtype, {}}, {&value, 1}).bytes);
}

OnnxGraph::Name OnnxGraph::integers(const std::vector<std::int64_t>& values) {
  return constant({DType::i64, {std::ssize(values)}}, std::as_bytes(std::span(values)));
}

OnnxGraph::Name OnnxGraph::cast(const Name& x, Type to) {
  return node("Cast", {x}, {{"to", static_cast<std::int64_t>(to)}});
}

OnnxGraph::Name OnnxGraph::reshape(const Name& x, Shape shape) {
  std::ranges::replace_if(shape, has_batch, -1);
  return node("Reshape", {x, integers(shape)});
}

OnnxGraph::Name OnnxGraph::slice(const Name& x, std::int64_t axis, std::int64_t begin,
                                 std::int64_t size) {
  return node("Slice", {x, integers({begin}), integers({begin + size}), integers({axis})});
}

OnnxGraph::Name OnnxGraph::concat(const std::vector<Name>& parts, std::int64_t axis) {
  return parts.size() == 1 ? parts[0] : node("Concat", parts, {{"axis", axis}});
}

OnnxGraph::Name OnnxGraph::where(const Name& condition, DType dtype, const Name& x, const Name& y) {
  return node("Where", {node("Equal", {condition, scalar(dtype, 0)}), y, x});
}

std::int64_t OnnxCall::within_rows(std::int64_t axis) const {
  const Shape& shape = call.inputs[0].shape;
  if (axis < 0) axis += std::ssize(shape);
  if (!OnnxGraph::has_batch(shape[axis])) return axis;
  throw ConfigError("op " + op + " has no ONNX form where it mixes the rows of a batch");
}

std::vector<OnnxCall::Name> OnnxCall::broadcastable() const {
  std::vector<Name> names = x;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (call.inputs[i].shape.size() > call.output.shape.size()) names[i] = graph.reshape(x[i], {});
  }
  return names;
}

OnnxCall::Name OnnxCall::transposed(const Name& value, const Shape& order) const {
  return graph.node("Transpose", {value}, {{"perm", order}});
}

OnnxCall::Name OnnxCall::with_last_axis(const Name& value) const {
  return graph.node("Unsqueeze", {value, graph.integers({-1})});
}

OnnxCall::Name OnnxCall::slide(const char* onnx_op, std::vector<Name> inputs,
                               std::int64_t size) const {
  inputs[0] = transposed(inputs[0], {0, 3, 1, 2});
  const Attributes window{{"kernel_shape", Shape(2, size)},
                          {"strides", Shape(2, integer("stride"))},
                          {"pads", Shape(4, integer("padding"))}};
  return transposed(graph.node(onnx_op, inputs, window), {0, 2, 3, 1});
}

OnnxCall::Name OnnxCall::convolved(const Name& pixels, std::vector<Name> weights) const {
  Name image = graph.cast(pixels, OnnxGraph::type_of(dtype()));
  if (call.inputs[0].dtype == DType::u8) image = graph.node("Div", {image, scalar(255)});
  weights[0] = transposed(weights[0], {3, 2, 0, 1});
  weights.insert(weights.begin(), image);
  return slide("Conv", weights, call.inputs[1].shape[0]);
}

OnnxCall::Name OnnxCall::sign() const {
  return graph.node("Where", {graph.node("Less", {x[0], scalar(0)}), scalar(-1), scalar(1)});
}

OnnxForm onnx_twin(const std::string& name) {
  return [name](const OnnxCall& c) { return c.graph.node(name, c.broadcastable()); };
}

std::string capitalized(std::string name) {
  name[0] = static_cast<char>(std::toupper(name[0]));
  return name;
}

}  // namespace troupe
