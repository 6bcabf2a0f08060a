#pragma once

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "env_runner.h"

namespace troupe {

/// The minimum and the maximum of some numbers.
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
  double steps_per_second = 0;              ///< Measured on one batch, with no network.
  std::vector<std::string> findings;        ///< Faults that training would not stop for.
  std::vector<std::vector<Extent>> inputs;  ///< For each element of each field.
  Extent rewards;
};

struct EnvCheck {
  std::int64_t steps = 1000;  ///< The steps of each trial, unless `seconds` run out first.
  double seconds = 1;
  int timed_batch = 0;  ///< How many environments to time for that long, if any.
  bool alone = false;   ///< Set if training has one instance per process, as trials then must.
  EnvHooks hooks;
};

/// Plays random actions. It looks for observations out of bounds, randomness that does not follow
/// the seed, state that instances share, and state that `save` leaves out. An external simulator is
/// played once, which checks only the bounds. Throws what training would throw.
EnvReport check_environment(const EnvSetup& setup, const EnvCheck& check);

}  // namespace troupe
