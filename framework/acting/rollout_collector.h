#pragma once

#include "collector.h"
#include "env_loop.h"

namespace troupe {

/// Plays one actor's environments with a local network, a rollout at a time.
class RolloutCollector final : public Collector {
 public:
  explicit RolloutCollector(const CollectorSetup& setup);

  void take_role(const Role& role) override;
  std::optional<std::string> restore(std::span<const std::byte> state) override;
  bool collect(const Credit& credit, const std::atomic<bool>& halt) override;
  void recover(const Credit& credit) override { recover(credit.delivery->rollout()); }

  // The parts of `collect` and `recover`, for a collector that does not deliver the rollout.
  bool play(const Credit& credit, Rollout& rollout, const std::atomic<bool>& halt);
  /// Fills all of the delivery but its payload.
  void report(const Credit& credit, const Rollout& rollout);
  /// Truncates every episode at its last complete observation.
  void recover(Rollout& rollout);

  /// The model and the store are replaced when a credit has another role.
  const Model& model() const { return model_; }
  VariableStore& store() { return loop_->store(); }
  /// A random stream that is saved with the actor's state.
  Random& random() { return learning_random_; }

 private:
  void record_step(Rollout& rollout);
  void record_seen(Rollout& rollout);
  void measure(const Rollout& rollout, std::vector<Moments>& moments);

  ExperimentPtr experiment_;
  EnvGroup group_;
  Model model_;
  std::unique_ptr<EnvLoop> loop_;
  bool under_way_ = false;  ///< Whether a rollout has been begun and not yet reported.
  Stopwatch::Clock::time_point began_;
  std::int64_t step_ = 0;       ///< The current step of that rollout.
  bool seen_recorded_ = false;  ///< Whether the observations of that step are in the rollout.
  Random learning_random_;
  std::vector<double> discounted_returns_;  ///< Each environment's discounted return so far.
  HostTensor return_samples_;
};

}  // namespace troupe
