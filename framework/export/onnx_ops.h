#pragma once

#include "onnx_model.h"

namespace troupe {

/// Adds the ONNX form of one call of a built-in op. Throws `ConfigError`, naming the op, if it has
/// none or if the call mixes the rows of the batch.
OnnxModel::Name add_onnx_form(OnnxModel& model, const std::string& op, const Call& call,
                              std::vector<OnnxModel::Name> inputs);

}  // namespace troupe
