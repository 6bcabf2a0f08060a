#pragma once

#include <cstdint>
#include <memory>

namespace troupe {

struct Delivery;
class Snapshot;

/// The learner's permission to collect one rollout with a snapshot of the weights.
struct Credit {
  /// The run's step count when the snapshot was taken.
  std::int64_t steps() const;

  std::shared_ptr<const Snapshot> snapshot;  ///< Opaque.
  std::shared_ptr<Delivery> delivery;        ///< Opaque. The rollout goes into it.
};

}  // namespace troupe
