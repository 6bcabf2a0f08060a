// Hindsight experience replay (Andrychowicz et al. 2017): a drawn transition is shown as if its
// goal had been one that its episode did achieve.
#pragma once

#include "replay_buffer.h"

namespace troupe {

/// The config's "agent.her".
struct HindsightSettings {
  enum class Strategy : std::uint8_t { future, final, episode };

  static bool is_asked_for(const Options& agent);
  static std::optional<HindsightSettings> read(const Options& agent);
  /// Says why an environment cannot be learned with hindsight, in words that follow the key.
  static std::optional<std::string> unfit_because(const EnvSetup& env);

  Strategy strategy;
  double goals;  ///< The relabelled transitions for each one that stays as it was.
};

class Hindsight {
 public:
  /// `env` must outlive it.
  Hindsight(const HindsightSettings& settings, const EnvSetup& env, std::int64_t n_step);

  /// Changes rows of a sample, whose steps are `drawn`. A row's fate depends on `random` and on its
  /// place in the whole batch, of which this begins at `first_row`.
  void relabel(ReplayBuffer& replay, std::span<const std::int64_t> drawn, std::int64_t first_row,
               const Random& random, Table& sample);

 private:
  struct Relabelled {
    std::int64_t row, goal_step;
    std::size_t first_question, steps;
    bool ended;  ///< If so, one more question asks whether the real goal was the cause.
  };

  std::int64_t choose_goal(const ReplayBuffer& replay, std::int64_t step, Random& random);
  void ask(const std::byte* achieved, const std::byte* desired);
  /// Throws `Error` once the judge has often been wrong. It gets one step's real reward, and the
  /// judge's for the real goal and for the one that was achieved.
  void check_judge(double paid, double judged, double if_met);
  void write_goal(const std::byte* goal, HostTensor& column, std::int64_t row) const;

  HindsightSettings settings_;
  const EnvSetup* env_;
  std::int64_t n_step_;
  std::size_t achieved_field_, desired_field_;
  GoalJudge judge_;
  int disagreement_ = 0, indifference_ = 0;
  bool heeds_goal_ = false;
  // These are reused, to avoid allocations.
  std::vector<std::int64_t> candidates_;
  std::vector<Relabelled> relabelled_;
  std::vector<float> achieved_, desired_;
  std::vector<Outcome> outcomes_;
};

}  // namespace troupe
