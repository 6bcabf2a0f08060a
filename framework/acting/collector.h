#pragma once

#include <atomic>
#include "delivery.h"
#include "experiment.h"

namespace troupe {

/// The work of one agent actor: it fills the delivery of each credit that it is granted.
class Collector {
 public:
  virtual ~Collector() = default;

  /// Switches to a role ahead of any credit, so that a state that was saved in it can be restored.
  virtual void take_role(const Role& /*role*/) {}

  /// Resumes from an `ActorReport::state`. Returns a notice if it cannot do so exactly.
  virtual std::optional<std::string> restore(std::span<const std::byte> state) = 0;
  /// Fills the credit's delivery. Returns false if `halt` is set first, or while its environments
  /// work elsewhere; then call it again with the same credit after `EnvHooks::wake`.
  virtual bool collect(const Credit& credit, const std::atomic<bool>& halt) = 0;
  /// Prepares to go on with new environments after `collect` has thrown `EnvironmentCrash`.
  virtual void recover(const Credit& /*credit*/) {}
};

/// A collector that plays, in parts that one which delivers something else can use.
class PlayingCollector : public Collector {
 public:
  bool collect(const Credit& credit, const std::atomic<bool>& halt) final {
    Rollout& rollout = credit.delivery->rollout();
    if (!play(credit, rollout, halt)) return false;
    report(credit, rollout);
    return true;
  }
  void recover(const Credit& credit) final { recover_into(credit.delivery->rollout()); }

  virtual bool play(const Credit& credit, Rollout& rollout, const std::atomic<bool>& halt) = 0;
  /// Completes the rollout, and fills all of the delivery but its payload.
  virtual void report(const Credit& credit, Rollout& rollout) = 0;
  /// Truncates every episode at its last complete observation.
  virtual void recover_into(Rollout& rollout) = 0;

  /// The model and the store may be replaced when a credit has another role.
  virtual const Model& model() const = 0;
  virtual VariableStore& store() = 0;
  /// A random stream that is saved with the actor's state.
  virtual Random& random() = 0;
};

/// Measures each column that the model normalises. `returns` has the discounted return of each row.
void measure_rollout(const Model& model, const Rollout& rollout, const HostTensor& returns,
                     std::vector<Moments>& moments);

struct CollectorSetup {
  /// The actor's environments, and the stream of randomness for its gradients.
  EnvGroup envs() const;
  Random learning_random() const;

  ExperimentPtr experiment;
  int actor = 0;  ///< Its number in the run.
  /// Varies the seeds, so that an actor that starts in mid-run does not repeat earlier episodes.
  std::uint64_t generation = 0;
  EnvHooks hooks;
  int place = actor;  ///< Its number in this process.
};

/// Makes a collector that plays and delivers the rollouts.
std::unique_ptr<PlayingCollector> collect_rollouts(const CollectorSetup& setup);
/// The same for a game. `collect_rollouts` chooses it.
std::unique_ptr<PlayingCollector> collect_games(const CollectorSetup& setup);
/// Makes a collector that plays and delivers the gradient of each rollout.
std::unique_ptr<Collector> collect_gradients(const CollectorSetup& setup);
/// Makes a collector that delivers recorded steps, as rollouts of one step in many environments.
std::unique_ptr<Collector> collect_records(const CollectorSetup& setup);

}  // namespace troupe
