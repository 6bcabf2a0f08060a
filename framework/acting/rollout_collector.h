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
  VariableStore& store() { return parts_[0].loop->store(); }
  /// A random stream that is saved with the actor's state.
  Random& random() { return learning_random_; }

 private:
  /// All of the actor's environments or, with actors.double_buffer, a half.
  struct Part {
    std::int64_t row_in(const Rollout& rollout) const { return step * rollout.envs + first_env; }
    bool has_filled(const Rollout& rollout) const { return seen_recorded && step == rollout.steps; }

    int first_env = 0, envs = 0;
    std::unique_ptr<EnvLoop> loop;
    std::int64_t step = 0;       ///< The current step of the rollout.
    bool seen_recorded = false;  ///< Whether the observations of that step are in the rollout.
  };

  bool advance(Part& part, Rollout& rollout);
  void record_step(const Part& part, Rollout& rollout);
  static void record_seen(const Part& part, Rollout& rollout);
  void measure(const Rollout& rollout, std::vector<Moments>& moments);

  ExperimentPtr experiment_;
  EnvGroup group_;
  Model model_;
  std::vector<Part> parts_;
  Part* at_work_ = nullptr;  ///< The part that a crash would come from.
  bool under_way_ = false;   ///< Whether a rollout has been begun and not yet reported.
  Stopwatch::Clock::time_point began_;
  Random learning_random_;
  detail::Discounting discounting_;
  std::vector<double> discounted_returns_;  ///< Each environment's discounted return so far.
  HostTensor return_samples_;
};

}  // namespace troupe
