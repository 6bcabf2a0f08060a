// One task in many units, for the tests that units do not matter.
#pragma once

#include <array>

#include "support/rig.h"

namespace troupe::test {

/// Each of the task's three gauges, and then its picture, reads gain x value + offset.
struct Units {
  /// With `exact`, all factors are powers of two and nothing is shifted, so nothing rounds
  /// otherwise.
  static Units draw(Random& random, bool exact);

  std::array<double, 4> gains{1, 1, 1, 1}, offsets{};
  double pay = 1;
};

/// What a few rounds on the task have come to.
struct Learned {
  Values weights;  ///< The trainable ones.
  NamedValues metrics;
};

/// Nothing if the agent refuses that kind of action. The task pays for following one of its gauges,
/// and now and then a hundred times as much; one gauge is stuck, and one rarely moves.
std::optional<Learned> learn_in(const Units& units, const std::string& agent, bool continuous,
                                const Settings& settings = {}, const std::string& device = "cpu");

}  // namespace troupe::test
