// What the MPI module exports. Nothing else links to MPI.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collectives.h"

namespace troupe {

struct MpiJob {
  /// MPI ends when this is destroyed. Ranks beyond the learners must not call it.
  std::shared_ptr<Collectives> collectives;
  std::vector<std::string> hosts;  ///< Of all ranks.
};

/// Every rank of the job calls it once. A wait is given up soon after `is_ending` turns true.
/// Throws `Error` if MPI does not start.
using StartMpi = void(int learners, const std::function<bool()>& is_ending, MpiJob* job);

}  // namespace troupe
