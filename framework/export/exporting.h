#pragma once

#include "trained_run.h"

namespace troupe {

struct ExportFiles {
  std::optional<std::string> onnx, policy;
  bool sample = false;  ///< Whether the ONNX model samples. A policy file always can.
};

/// Writes the files, and tells what the program that uses them must know.
void write_exports(const TrainedRun& run, const ExportFiles& files, const Notice& notice);

}  // namespace troupe
