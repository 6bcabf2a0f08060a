// Where a run's time goes.
#pragma once

#include <array>
#include <string>
#include "clocks.h"

namespace troupe {

/// Seconds, summed over whoever spent them.
struct TimeSpent {
  void add(const TimeSpent& other) {
    environment += other.environment;
    acting += other.acting;
    gradients += other.gradients;
    learner += other.learner;
  }

  double environment = 0;
  double acting = 0;
  double gradients = 0;  ///< The time that actors spent on gradients.
  double learner = 0;
};

/// The shares of the wall time, as an agent actor sees it. Learning counts only where it holds the
/// actors up, and waiting is what is left.
struct TimeSplit {
  static constexpr std::array kNames{"environment", "acting", "learning", "waiting"};

  std::array<double, kNames.size()> shares{};
  std::size_t bottleneck = 0;  ///< The index of the largest share.
  bool has_workers = false;
  std::string advice;  ///< The settings that would shrink it.
};

}  // namespace troupe
