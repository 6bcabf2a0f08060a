#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "troupe/op.h"

namespace troupe {

/// Builds an ONNX model of opset 13. Values are known by their names.
///
/// Some engines take 8 and 16 bits only as an input or a constant that is cast at once, so such
/// values are f32 within the model.
class OnnxModel {
 public:
  using Name = std::string;
  /// TensorProto.DataType.
  enum class Type : std::int64_t { f32 = 1, u8, i8, u16, i16, i32, i64, boolean = 9, f64 = 11 };
  static Type stored_type(DType dtype);
  /// The type that such a value has within the model.
  static Type type_of(DType dtype);

  /// In a shape, any multiple of this prime stands for that multiple of the free batch size. It
  /// is above every width that a config can ask for.
  static constexpr std::int64_t kBatch = 65537;
  static bool has_batch(std::int64_t size) { return size > 0 && size % kBatch == 0; }

  /// `row` is the shape without the batch axis. Gives the input as the type `within`.
  Name input(const std::string& name, Type type, const Shape& row, Type within);
  void output(const std::string& name, const Name& value, Type type, const Shape& row);

  Name node(const std::string& op, const std::vector<Name>& inputs,
            const Attributes& attributes = {});
  Name constant(const TensorType& type, std::span<const std::byte> elements);
  Name scalar(DType dtype, double value);
  Name integers(const std::vector<std::int64_t>& values);

  Name cast(const Name& x, Type to);
  Name reshape(const Name& x, Shape shape);
  Name expand(const Name& x, const Shape& shape);
  Name slice(const Name& x, std::int64_t axis, std::int64_t begin, std::int64_t size);
  Name concat(const std::vector<Name>& parts, std::int64_t axis);
  /// `x` where the real `condition` is not 0, else `y`.
  Name where(const Name& condition, DType dtype, const Name& x, const Name& y);

  std::string finish(const std::map<std::string, std::string>& metadata) const;

 private:
  Name fresh_name(const std::string& kind) { return kind + "_" + std::to_string(names_++); }
  void add_node(const std::string& op, const std::vector<Name>& inputs, const Name& result,
                const Attributes& attributes);
  void declare(int field, const std::string& name, Type type, const Shape& row);

  std::string graph_;  ///< The GraphProto so far.
  int names_ = 0;
  Name first_input_, batch_size_;
};

}  // namespace troupe
