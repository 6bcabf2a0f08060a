#pragma once

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "env_runner.h"

namespace troupe {

/// The least and the most of some numbers.
struct Extent {
  void add(double value) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  double width() const { return high - low; }

  double low = std::numeric_limits<double>::infinity(), high = -low;
};

struct EnvReport {
  std::int64_t steps = 0;
  bool saves = false;
  double steps_per_second = 0;              ///< Of one batch, with no network.
  std::vector<std::string> findings;        ///< Faults that training would not stop for.
  std::vector<std::vector<Extent>> inputs;  ///< For each element of each field.
  Extent rewards;
};

struct EnvCheck {
  std::int64_t steps = 1000;  ///< For each trial, unless the time is up first.
  double seconds = 1;
  int timed_batch = 0;  ///< How many environments to time for that long, if any.
  bool alone = false;   ///< Training has one in a process, so no trial may have two.
  EnvHooks hooks;
};

/// Plays random actions. It looks for observations out of bounds, randomness that does not follow
/// the seed, state that instances share, and state that `save` leaves out. A simulator that
/// connects is played once, which shows only the first. Throws what training would throw.
EnvReport check_environment(const EnvSetup& setup, const EnvCheck& check);

}  // namespace troupe
