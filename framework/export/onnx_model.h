#pragma once

#include <map>
#include <string>
#include <vector>
#include "onnx_call.h"

namespace troupe {

/// An ONNX graph with its inputs and outputs, as the bytes of a model file.
class OnnxModel final : public OnnxGraph {
 public:
  /// `row` is the shape without the batch axis. Gives the input as the type `within`.
  Name input(const std::string& name, Type type, const Shape& row, Type within);
  void output(const std::string& name, const Name& value, Type type, const Shape& row);

  using OnnxGraph::node;
  Name node(const std::string& op, const std::vector<Name>& inputs,
            const Attributes& attributes) override;
  Name constant(const TensorType& type, std::span<const std::byte> elements) override;
  Name ascending_order(const Name& x, std::int64_t axis, std::int64_t size) override;
  Name expand(const Name& x, const Shape& shape) override;

  std::string finish(const std::map<std::string, std::string>& metadata) const;

 private:
  Name fresh_name(const std::string& kind) { return kind + "_" + std::to_string(names_++); }
  void add_node(const std::string& op, const std::vector<Name>& inputs,
                const std::vector<Name>& results, const Attributes& attributes);
  void declare(int field, const std::string& name, Type type, const Shape& row);

  std::string graph_;  ///< The GraphProto so far.
  int names_ = 0;
  Name first_input_, batch_size_;
};

}  // namespace troupe
