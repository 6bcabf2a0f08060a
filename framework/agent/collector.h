#pragma once

#include <atomic>
#include <optional>

#include "player.h"
#include "producer.h"
#include "trainer.h"

namespace troupe {

/// Plays one actor's environments with a local network, a rollout at a time.
class Collector final : public Producer {
 public:
  Collector(ExperimentPtr experiment, int actor, std::uint64_t generation,
            Heartbeat* heartbeat = nullptr);

  std::optional<std::string> restore(std::span<const std::byte> state) override;
  bool collect(const Grant& grant, const std::atomic<bool>& halt) override;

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
