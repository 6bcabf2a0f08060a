#pragma once

#include "model.h"

namespace troupe {

/// Counts the observations that lie far outside what training saw. A policy's answer to one is a
/// guess, and the cause is often an input in other units.
class FarInputs {
 public:
  /// The model must outlive it. Only normalised fields have their extremes in the checkpoint.
  FarInputs(const Model& model, const NamedTensors& checkpoint);

  /// Checks one observation from each environment.
  void add(const Table& seen);

  std::int64_t count() const { return count_; }
  /// Returns a warning for the user, if any observation was far outside.
  std::optional<std::string> describe() const;

 private:
  struct Known {
    const NormalizedColumn* column;
    const EnvSetup* env;
    std::vector<double> low, high;
  };

  bool is_far(const Known& known, const HostTensor& values, std::int64_t row);

  std::vector<Known> known_;
  std::int64_t count_ = 0, all_ = 0;
  std::string first_;
};

}  // namespace troupe
