#pragma once

#include <atomic>
#include <optional>

#include "delivery.h"
#include "experiment.h"
#include "player.h"
#include "trainer.h"

namespace troupe {

/// The work of one agent actor: it plays its environments with a local network, a rollout at a
/// time.
class Collector {
 public:
  /// `generation` tells apart the seeds of actors that have held the same place in one run.
  Collector(ExperimentPtr experiment, int actor, std::uint64_t generation,
            Heartbeat* heartbeat = nullptr);

  /// Goes on from a delivery's `actor_state`. Returns false if that needs new episodes.
  bool restore(std::span<const std::byte> state);

  /// Fills the grant's delivery. Returns false, and is of no further use, if `halt` is set first.
  bool collect(const Grant& grant, const std::atomic<bool>& halt);

 private:
  void record_step(Rollout& rollout, std::int64_t step);
  void record_seen(Rollout& rollout, std::int64_t step);
  void measure(const Rollout& rollout, std::vector<Moments>& moments);

  ExperimentPtr experiment_;
  Player player_;
  Random learning_random_;
  std::vector<double> discounted_returns_;  ///< So far, for each environment.
  HostTensor return_samples_;
  std::optional<Trainer> differentiator_;  ///< These two serve when gradients are sent.
  Rollout own_rollout_;
};

}  // namespace troupe
