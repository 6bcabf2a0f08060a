#pragma once

#include "collector.h"
#include "env_loop.h"

namespace troupe {

/// Plays one actor's environments with a local network, a rollout at a time.
class RolloutCollector final : public PlayingCollector {
 public:
  explicit RolloutCollector(const CollectorSetup& setup);

  void take_role(const Role& role) override;
  std::optional<std::string> restore(std::span<const std::byte> state) override;
  bool play(const Credit& credit, Rollout& rollout, const std::atomic<bool>& halt) override;
  void report(const Credit& credit, Rollout& rollout) override;
  void recover_into(Rollout& rollout) override;

  const Model& model() const override { return model_; }
  VariableStore& store() override { return parts_[0].loop->store(); }
  Random& random() override { return learning_random_; }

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
