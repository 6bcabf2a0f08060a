#pragma once

#include <memory>
#include <string>

#include "batch_policy.h"
#include "json.h"

namespace troupe {

/// Answers observations with a trained policy, one JSON line for another. It keeps the frame stack
/// and the recurrent state from line to line.
class Predictor {
 public:
  struct Settings {
    bool sample = false;
    double temperature = 0;
    bool probabilities = false;  ///< Whether answers show the distribution.
    std::optional<std::int64_t> seed;
  };

  Predictor(const TrainedRun& run, const Settings& settings, Notice notice);

  /// Throws `ConfigError` for a bad request, which then changes nothing.
  std::string answer(std::string_view request);

 private:
  struct Request {
    std::vector<HostTensor> fields;
    HostTensor mask;
    bool reset = false;
  };

  Request parse(const Json& json);

  EnvSetup env_;
  Settings settings_;
  Columns outputs_;
  bool expects_masks_;
  std::unique_ptr<TrainedPolicy> policy_;
  std::vector<float> state_;
  Notice notice_;
};

/// The answer to a request that failed.
std::string error_line(const std::string& message);

}  // namespace troupe
