#pragma once

#include "trained_run.h"

namespace troupe {

/// How every such file starts.
constexpr std::string_view kOnnxSignature = "\x08?\x12\x06troupe";

/// The run's policy as an ONNX file; docs/export.md has its inputs and outputs.
std::string onnx_file(const TrainedRun& run, bool sample);

}  // namespace troupe
