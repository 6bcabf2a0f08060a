#include "phase_step.h"

namespace troupe {

double multiply_adds(const Op& op, const Call& call) {
  const auto size = [](const TensorType& type) { return static_cast<double>(type.size()); };
  const std::string& name = op.name;
  const TensorType& result = call.output;
  if (name == "matmul" || name == "dense" || name == "BinaryDense") {
    return size(call.inputs[0]) * static_cast<double>(result.shape[1]);
  }
  if (name == "lstm" || name == "lstm_grad") {
    return static_cast<double>(result.shape[0]) * size(call.inputs[1]);
  }
  const bool forward = name == "conv2d" || name == "BinaryConv2D";
  if (!forward && !name.starts_with("conv2d")) return size(result);
  const TensorType& maps = forward ? result : call.inputs[1];
  const TensorType& filter = name == "conv2d_filter_grad" ? result : call.inputs[forward ? 1 : 0];
  return size(maps) / static_cast<double>(maps.shape[3]) * size(filter);
}

}  // namespace troupe
