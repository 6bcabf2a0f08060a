#pragma once

#include "experiment.h"

namespace troupe {

/// The agent's update cannot be split into a gradient and its application.
class NotOneUpdate : public ConfigError {
 public:
  using ConfigError::ConfigError;
};

/// In bytes, without what environments allocate themselves.
struct MemoryEstimate {
  /// For so many actors, here and on workers. It builds the graphs at their real sizes, which
  /// checks them, and throws `ConfigError` if the actors are to send gradients and cannot.
  MemoryEstimate(const Experiment& experiment, int members);

  double learner = 0;  ///< With replay, and the rollouts of all actors.
  double actor = 0;
};

}  // namespace troupe
