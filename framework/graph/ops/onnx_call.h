// What an op needs to write its own ONNX form.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <span>
#include "troupe/op.h"

namespace troupe {

/// An ONNX graph of opset 13 that is being built. Values are known by their names.
///
/// Some engines take 8 and 16 bits only as an input or a constant that is cast at once, so such
/// values are f32 within the graph.
class OnnxGraph {
 public:
  using Name = std::string;
  /// TensorProto.DataType.
  enum class Type : std::int64_t { f32 = 1, u8, i8, u16, i16, i32, i64, boolean = 9, f64 = 11 };
  static Type stored_type(DType dtype);
  /// The type that such a value has within the model.
  static Type type_of(DType dtype);

  /// In a shape, k times this prime stands for k times the variable batch size. The prime is larger
  /// than any width that a config can ask for.
  static constexpr std::int64_t kBatch = 65537;
  static bool has_batch(std::int64_t size) { return size > 0 && size % kBatch == 0; }

  virtual ~OnnxGraph() = default;

  virtual Name node(const std::string& op, const std::vector<Name>& inputs,
                    const Attributes& attributes) = 0;
  Name node(const std::string& op, const std::vector<Name>& inputs) { return node(op, inputs, {}); }
  virtual Name constant(const TensorType& type, std::span<const std::byte> elements) = 0;
  /// Broadcasts to a shape, which may have the batch's size in it.
  virtual Name expand(const Name& x, const Shape& shape) = 0;

  /// The i64 indices that sort an axis of this size. Equal values keep their order.
  virtual Name ascending_order(const Name& x, std::int64_t axis, std::int64_t size) = 0;

  Name scalar(DType dtype, double value);
  Name integers(const std::vector<std::int64_t>& values);
  Name cast(const Name& x, Type to);
  Name reshape(const Name& x, Shape shape);
  Name slice(const Name& x, std::int64_t axis, std::int64_t begin, std::int64_t size);
  Name concat(const std::vector<Name>& parts, std::int64_t axis);
  /// `x` where the real `condition` is not 0, else `y`.
  Name where(const Name& condition, DType dtype, const Name& x, const Name& y);
};

/// One call of an op that is being added to a graph, and the steps that several forms share.
struct OnnxCall {
  using Name = OnnxGraph::Name;

  std::int64_t integer(const char* attribute) const { return call.attributes.integer(attribute); }
  DType dtype() const { return call.output.dtype; }
  Name scalar(double value) const { return graph.scalar(dtype(), value); }

  /// Gives an axis of input 0, and throws `ConfigError` if it is the batch's. -1 is the last.
  std::int64_t within_rows(std::int64_t axis) const;
  /// The inputs of an element-wise op. One element of a higher rank would raise the result's rank.
  std::vector<Name> broadcastable() const;
  Name transposed(const Name& value, const Shape& order) const;
  Name with_last_axis(const Name& value) const;
  /// Applies an ONNX op that slides a window. It takes images with their channels first.
  Name slide(const char* onnx_op, std::vector<Name> inputs, std::int64_t size) const;
  /// `weights` are the filter, then the bias if there is one.
  Name convolved(const Name& pixels, std::vector<Name> weights) const;
  /// The sign of input 0. ONNX's own gives 0 for 0.
  Name sign() const;

  OnnxGraph& graph;
  const std::string& op;
  const Call& call;
  std::vector<Name> x;  ///< The inputs.
};

using OnnxForm = std::function<std::string(const OnnxCall&)>;
/// The form of an element-wise op that ONNX has under this name.
OnnxForm onnx_twin(const std::string& name);
/// ONNX's name for a function such as "tanh".
std::string capitalized(std::string name);

}  // namespace troupe
