#pragma once

#include <string>
#include <vector>

#include "env_setup.h"

namespace troupe {

struct EnvReport {
  std::int64_t steps = 0;
  bool saves = false;
  std::vector<std::string> findings;  ///< Faults that training would not stop for.
};

/// Plays random actions in two environments, for `steps` steps each or about `seconds`. It looks
/// for observations out of bounds, randomness that the seed does not fix, and state that `save`
/// leaves out. Throws what training would throw.
EnvReport check_environment(const EnvSetup& setup, std::int64_t steps, double seconds);

}  // namespace troupe
