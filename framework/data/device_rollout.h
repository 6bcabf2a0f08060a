#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace troupe {

/// A `Rollout` in the memory of the learner's device. It is valid until its environments play
/// again.
struct DeviceRollout {
  using Addresses = std::vector<std::byte*>;  ///< One for each column.

  std::int64_t steps = 0, envs = 0;
  Addresses seen;  ///< Before each step; a recurrent state only before the first.
  Addresses last;  ///< After the last step.
  Addresses acted;
  std::byte* returns = nullptr;  ///< The f64 discounted return so far, after each step.
  /// No environment reaches its time limit twice within `window` steps. So each such window has one
  /// row of final observations for each environment, which is stale unless that was cut short.
  std::int64_t window = 0;
  std::vector<Addresses> finals;
};

}  // namespace troupe
