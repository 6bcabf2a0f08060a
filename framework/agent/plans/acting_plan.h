#pragma once

#include <vector>

#include "lowering.h"
#include "model.h"
#include "schedule_inputs.h"
#include "variable_store.h"

namespace troupe {

struct ActingMode {
  /// It explores, and computes what a rollout keeps.
  static ActingMode for_learning(const Model& model) {
    return {.log_prob = model.learns_from_log_probs, .kept_outputs = true};
  }

  bool greedy = false;
  bool log_prob = false;  ///< Whether to compute the log-probabilities.
  bool value = false;     ///< Whether to compute the values, if the agent has any.
  bool distribution = false, tempered = false;     ///< As for `distribution_outputs`.
  bool kept_outputs = false, all_outputs = false;  ///< Which of `Decision::outputs` to compute.
};

/// The acting graph. Its outputs are those of `decided`, then the next state of each memory.
struct ActingGraph {
  std::vector<Expr> outputs;
  Columns decided;
  Columns memories;
  std::vector<Schedule> schedules;
  Columns named_outputs;  ///< All of `Decision::outputs`, whether or not they are computed.
};
ActingGraph trace_acting(const Model& model, Trace& trace, std::int64_t envs, ActingMode mode);

struct ActingProgram {
  Lowered lowered;

  Columns decided;
  Columns memories;
  std::vector<Schedule> schedules;
  Columns outputs;
};
ActingProgram lower_acting(const Model& model, Layout& layout, std::int64_t envs, ActingMode mode,
                           Packing packing = Packing::tight);
/// The same for a model whose layout already has every variable.
ActingProgram lower_acting(const Model& model, std::int64_t envs, ActingMode mode, Packing packing);

/// Returns a model that takes action masks, so a caller can forbid actions in any environment.
Model with_action_masks(Model model);

/// Chooses actions for a batch of environments with the weights in a store, which no plan may
/// change.
class ActingPlan {
 public:
  ActingPlan(const Model& model, VariableStore& store, std::int64_t envs, ActingMode mode);

  /// Sets the step at which the agent's schedules are read. Until then they have their last values.
  void set_steps(std::int64_t steps);
  bool reads(const std::string& input) const { return static_cast<bool>(plan_.input(input)); }
  /// Fills an input that is not in `seen`. The values must stay as they are until `act` returns.
  void set_input(const std::string& name, std::span<const float> values);
  /// Decides from `seen`, a table of the model's columns, and advances its recurrent states.
  void act(Table& seen, std::uint64_t random_key) {
    begin_acting(seen, random_key);
    end_acting(seen);
  }
  /// The same in two parts. Between them the device works, and `seen` must not be touched.
  void begin_acting(Table& seen, std::uint64_t random_key);
  void end_acting(Table& seen);
  /// Zeroes the recurrent states of one row of `seen`, and marks it as an episode's first.
  void begin_episode(Table& seen, int env) const;

  /// The last actions, in the environment's own units.
  const HostTensor& env_actions() const { return decided_[1]; }
  /// The same actions as the agent chose them, before clipping and scaling.
  const HostTensor& actions() const { return decided_[0]; }
  /// These are null unless the mode asked for them, and the agent has them.
  const HostTensor* log_probs() const { return log_probs_; }
  /// The model's kept outputs, if the mode asked for them and for no others.
  std::span<const HostTensor> kept_outputs() const {
    return std::span(decided_).last(kept_outputs_);
  }
  const HostTensor* find(const std::string& name) const;

 private:
  ActingPlan(const Model& model, VariableStore& store, std::int64_t envs,
             const ActingProgram& program);

  const VariableStore* store_;
  std::int64_t revision_ = -1;  ///< The store's revision when the plan was last set up.
  Device* device_;
  Plan plan_;
  ScheduleFeed schedules_;
  std::size_t first_column_;
  std::vector<Port> inputs_;
  Port key_;
  Columns columns_;
  Table decided_;
  const HostTensor* log_probs_;
  std::size_t kept_outputs_;
};

}  // namespace troupe
