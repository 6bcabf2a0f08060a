#pragma once

#include <memory>
#include <string>

#include "acting_plan.h"
#include "json.h"
#include "trained_run.h"

namespace troupe {

/// Answers observations with a trained policy, one JSON line for another. It keeps the frame stack
/// and the recurrent state from line to line.
class Predictor {
 public:
  Predictor(const TrainedRun& run, bool greedy, const Random& random, Notice notice);

  /// Throws `ConfigError` for a bad request, which then changes nothing.
  std::string answer(std::string_view request);

 private:
  struct Request {
    std::vector<HostTensor> fields;
    std::vector<std::uint8_t> mask;
    bool reset = false;
  };

  Request parse(const Json& json);

  Model model_;
  bool expects_masks_;
  std::unique_ptr<Device> device_;
  VariableStore store_;
  ActingPlan policy_;
  Table seen_;
  Random random_;
  Notice notice_;
  bool started_ = false;
};

/// The answer to a request that failed.
std::string error_line(const std::string& message);

}  // namespace troupe
