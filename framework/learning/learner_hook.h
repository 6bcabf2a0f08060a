#pragma once

#include "learner_state.h"
#include "learning_kind.h"
#include "matches.h"

namespace troupe {

/// An optional feature that follows the learner's rounds, such as weight averaging. The learner
/// calls each method on all of its hooks, in their order, and knows nothing else of them.
class LearnerHook {
 public:
  using UpdaterFactory = std::function<std::unique_ptr<Updater>(const Role&)>;

  virtual ~LearnerHook() = default;

  /// It is called once, at the start, and may wrap the updaters that `make` creates.
  virtual UpdaterFactory wrap(UpdaterFactory make) { return make; }

  /// It is called in place of `load` for a new run. `given` has any weights to start from.
  virtual void initialize(const NamedTensors& /*given*/) {}

  // These are called in this order in each round.
  /// May set the role of a credit that is being granted.
  virtual void assign(Delivery& /*delivery*/) {}
  /// If any hook says no, the delivery is not learned from, and its episodes do not count.
  virtual bool wants(const Delivery& /*delivery*/) const { return true; }
  /// It is called for each delivery as it arrives, and may give the device work for it.
  virtual void receive(Delivery& /*delivery*/) {}
  virtual void before_round() {}
  /// See `UpdateRunner::Observer` for the arguments. The round may still be halted and undone.
  virtual void after_updates(std::int64_t /*updates*/, std::int64_t /*steps*/) {}
  /// Completes a delivery's report, at the last moment. With several learners that is before the
  /// round.
  virtual void finish_report(Delivery& /*delivery*/) {}
  /// It is called for each wanted delivery, before its episodes are added to the state.
  virtual void count(const Delivery& /*delivery*/) {}
  /// It is called after each round, and once after `load`. Returns true if actors must no longer be
  /// given any earlier snapshot.
  virtual bool between_rounds() { return false; }

  /// Adds to a snapshot before it is published. After `load`, that may also be the one before the
  /// newest.
  virtual void complete(Snapshot& /*snapshot*/) {}

  /// If any hook says no, the recent episodes cannot meet stop.mean_return.
  virtual bool allows_early_stop() const { return true; }

  virtual void on_actor_left(int /*actor*/) {}
  virtual void report(Progress& /*progress*/) const {}

  virtual void save(NamedTensors& checkpoint) const = 0;
  /// It is called when the state has loaded only its counters, so a hook may add variables or slots
  /// that the checkpoint lacks. Throws `Error` if the checkpoint does not fit.
  virtual void load(NamedTensors& checkpoint) = 0;
};
using LearnerHooks = std::vector<std::unique_ptr<LearnerHook>>;

// Each has a file in hooks/. The state must outlive the hook.
std::unique_ptr<LearnerHook> make_task_sequence(LearnerState& state);
std::unique_ptr<LearnerHook> make_variant_assigner(LearnerState& state);
std::unique_ptr<LearnerHook> make_weight_averaging(LearnerState& state);
std::unique_ptr<LearnerHook> make_other_policies(LearnerState& state);
std::unique_ptr<LearnerHook> make_demonstrations(LearnerState& state);
std::unique_ptr<LearnerHook> make_self_play(LearnerState& state);
/// The snapshots in a checkpoint's pool of self-play, as rivals for an evaluation.
std::vector<Rival> pool_in(const NamedTensors& checkpoint);
/// The actors' side of a task sequence.
std::unique_ptr<Collector> with_saved_task(std::unique_ptr<Collector> collector,
                                           ExperimentPtr experiment);

/// Makes the hooks that the experiment needs. Each may react to what earlier ones did to the state.
inline LearnerHooks hooks_for(LearnerState& state) {
  const Experiment& experiment = state.experiment;
  LearnerHooks hooks;
  if (experiment.has_roles()) hooks.push_back(make_task_sequence(state));
  if (experiment.actors.own_variants) hooks.push_back(make_variant_assigner(state));
  if (experiment.averaging) hooks.push_back(make_weight_averaging(state));
  if (experiment.policies.size() > 1) hooks.push_back(make_other_policies(state));
  if (experiment.self_play) hooks.push_back(make_self_play(state));
  kind_of(experiment).add_hook(state, hooks);
  return hooks;
}

/// The collector of the experiment's kind, with what its hooks need of an actor.
inline std::unique_ptr<Collector> collector_for(const CollectorSetup& setup) {
  std::unique_ptr<Collector> collector = kind_of(*setup.experiment).make_collector(setup);
  if (!setup.experiment->has_roles()) return collector;
  return with_saved_task(std::move(collector), setup.experiment);
}

}  // namespace troupe
