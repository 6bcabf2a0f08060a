// The field numbers are those of onnx.proto.
#include "onnx_model.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "troupe/error.h"
#include "troupe/version.h"

namespace troupe {
namespace {

using Message = protozero::pbf_writer;

namespace model_proto {
enum { kIrVersion = 1, kProducer, kProducerVersion, kGraph = 7, kOpset, kMetadata = 14 };
}
namespace graph_proto {
enum { kNode = 1, kName, kInitializer = 5, kInput = 11, kOutput };
}
namespace node_proto {
enum { kInput = 1, kOutput, kName, kOp, kAttribute };
}
namespace attribute_proto {
enum { kName = 1, kInteger = 3, kIntegers = 8, kType = 20 };
enum { kIsInteger = 2, kIsIntegers = 7 };
}  // namespace attribute_proto
namespace tensor_proto {
enum { kSizes = 1, kType, kName = 8, kRawData };
}

void add_attribute(Message attribute, const std::string& name, const Attributes::Value& value) {
  using namespace attribute_proto;
  attribute.add_string(kName, name);
  if (const auto* list = std::get_if<Shape>(&value)) {
    for (const std::int64_t each : *list) attribute.add_int64(kIntegers, each);
    attribute.add_enum(kType, kIsIntegers);
  } else {
    attribute.add_int64(kInteger, std::get<std::int64_t>(value));
    attribute.add_enum(kType, kIsInteger);
  }
}

}  // namespace

/// A ValueInfoProto.
void OnnxModel::declare(int field, const std::string& name, Type type, const Shape& row) {
  constexpr int kName = 1, kType = 2, kTensor = 1, kElement = 1, kShape = 2, kAxis = 1;
  constexpr int kFixedSize = 1, kFreeSize = 2;
  Message graph(graph_);
  Message value(graph, field);
  value.add_string(kName, name);
  Message kind(value, kType);
  Message tensor(kind, kTensor);
  tensor.add_int64(kElement, static_cast<std::int64_t>(type));
  Message shape(tensor, kShape);
  Message(shape, kAxis).add_string(kFreeSize, "batch");
  for (const std::int64_t size : row) Message(shape, kAxis).add_int64(kFixedSize, size);
}

OnnxModel::Name OnnxModel::input(const std::string& name, Type type, const Shape& row,
                                 Type within) {
  declare(graph_proto::kInput, name, type, row);
  Name value = type == within ? name : cast(name, within);
  if (first_input_.empty()) first_input_ = value;
  return value;
}

void OnnxModel::output(const std::string& name, const Name& value, Type type, const Shape& row) {
  Shape shape = row;
  shape.insert(shape.begin(), kBatch);
  add_node("Identity", {cast(reshape(value, shape), type)}, {name}, {});
  declare(graph_proto::kOutput, name, type, row);
}

void OnnxModel::add_node(const std::string& op, const std::vector<Name>& inputs,
                         const std::vector<Name>& results, const Attributes& attributes) {
  Message graph(graph_);
  Message node(graph, graph_proto::kNode);
  for (const Name& input : inputs) node.add_string(node_proto::kInput, input);
  for (const Name& result : results) node.add_string(node_proto::kOutput, result);
  node.add_string(node_proto::kName, results[0]);
  node.add_string(node_proto::kOp, op);
  for (const auto& [name, value] : attributes.all()) {
    add_attribute(Message(node, node_proto::kAttribute), name, value);
  }
}

OnnxModel::Name OnnxModel::node(const std::string& op, const std::vector<Name>& inputs,
                                const Attributes& attributes) {
  Name result = fresh_name(op);
  add_node(op, inputs, {result}, attributes);
  return result;
}

OnnxModel::Name OnnxModel::ascending_order(const Name& x, std::int64_t axis, std::int64_t size) {
  const std::vector<Name> results{fresh_name("sorted"), fresh_name("order")};
  add_node("TopK", {x, integers({size})}, results, {{"axis", axis}, {"largest", 0}});
  return results[1];
}

OnnxModel::Name OnnxModel::constant(const TensorType& type, std::span<const std::byte> elements) {
  if (graph_.size() + elements.size() > (std::size_t{1} << 31) - (1 << 20)) {
    throw Error("the policy is over ONNX's limit of 2 GiB");
  }
  Name name = fresh_name("constant");
  {
    Message graph(graph_);
    Message tensor(graph, graph_proto::kInitializer);
    for (const std::int64_t size : type.shape) tensor.add_int64(tensor_proto::kSizes, size);
    tensor.add_int64(tensor_proto::kType, static_cast<std::int64_t>(stored_type(type.dtype)));
    tensor.add_string(tensor_proto::kName, name);
    tensor.add_bytes(tensor_proto::kRawData, reinterpret_cast<const char*>(elements.data()),
                     elements.size());
  }
  return type_of(type.dtype) == stored_type(type.dtype) ? name : cast(name, Type::f32);
}

OnnxModel::Name OnnxModel::expand(const Name& x, const Shape& shape) {
  if (std::ranges::none_of(shape, has_batch)) return node("Expand", {x, integers(shape)});
  if (batch_size_.empty()) batch_size_ = slice(node("Shape", {first_input_}), 0, 0, 1);
  Shape fixed, multiples;
  for (const std::int64_t size : shape) {
    fixed.push_back(has_batch(size) ? 0 : size);
    multiples.push_back(has_batch(size) ? size / kBatch : 0);
  }
  const Name free = node("Mul", {batch_size_, integers(multiples)});
  return node("Expand", {x, node("Add", {free, integers(fixed)})});
}

std::string OnnxModel::finish(const std::map<std::string, std::string>& metadata) const {
  constexpr int kOpsetVersion = 2, kKey = 1, kValue = 2;
  std::string graph = graph_, file;
  Message(graph).add_string(graph_proto::kName, "policy");
  Message model(file);
  model.add_int64(model_proto::kIrVersion, 7);
  model.add_string(model_proto::kProducer, "troupe");
  model.add_string(model_proto::kProducerVersion, TROUPE_VERSION);
  model.add_message(model_proto::kGraph, graph);
  Message(model, model_proto::kOpset).add_int64(kOpsetVersion, 13);
  for (const auto& [key, value] : metadata) {
    Message entry(model, model_proto::kMetadata);
    entry.add_string(kKey, key);
    entry.add_string(kValue, value);
  }
  return file;
}

}  // namespace troupe
