#pragma once

#include <atomic>
#include <optional>

#include "env_loop.h"
#include "producer.h"
#include "update_runner.h"

namespace troupe {

/// Plays one actor's environments with a local network, a rollout at a time.
class Collector final : public Producer {
 public:
  Collector(ExperimentPtr experiment, int actor, std::uint64_t generation,
            const EnvHooks& hooks = {}, std::optional<int> place = {});

  std::optional<std::string> restore(std::span<const std::byte> state) override;
  bool collect(const Grant& grant, const std::atomic<bool>& halt) override;

  /// Truncates every episode at the last observation that was whole.
  void recover(const Grant& grant) override;

 private:
  void take_role(const Role& role);
  Rollout& rollout_of(const Grant& grant);
  bool play(Rollout& rollout, const std::atomic<bool>& halt);
  void record_step(Rollout& rollout);
  void record_seen(Rollout& rollout);
  void measure(const Rollout& rollout, std::vector<Moments>& moments);

  ExperimentPtr experiment_;
  EnvGroup group_;
  Model model_;  ///< In the present role.
  std::unique_ptr<EnvLoop> loop_;
  bool under_way_ = false;  ///< Whether a rollout is.
  Stopwatch::Clock::time_point began_;
  std::int64_t step_ = 0;       ///< Within it.
  bool seen_recorded_ = false;  ///< For that step.
  Random learning_random_;
  std::vector<double> discounted_returns_;  ///< So far, for each environment.
  HostTensor return_samples_;
  std::optional<UpdateRunner> differentiator_;  ///< These two serve when gradients are sent.
  Rollout own_rollout_;
};

}  // namespace troupe
