#pragma once

#include "collector.h"
#include "running_statistics.h"
#include "updater.h"

namespace troupe {

class LearnerHook;
struct LearnerState;

/// Memory needs, in bytes.
struct MemoryUse {
  double learner = 0, each_actor = 0, each_delivery = 0;
};

/// A kind of learning: what actors send, and how the learner makes updates of it. The kinds have no
/// state, and each has a file in kinds/. This class itself is learning from rollouts, and the
/// others override what differs.
class LearningKind {
 public:
  virtual ~LearningKind() = default;

  virtual std::unique_ptr<Collector> make_collector(const CollectorSetup& setup) const;
  virtual std::unique_ptr<Updater> make_updater(const UpdaterSetup& setup) const;
  virtual std::unique_ptr<RunningStatistics> make_statistics(const UpdaterSetup& setup) const;
  /// Adds the hook of a kind that needs one. It comes after all others.
  virtual void add_hook(LearnerState& /*state*/,
                        std::vector<std::unique_ptr<LearnerHook>>& /*hooks*/) const {}
  /// If not, a snapshot has no weights, and there is no work for workers.
  virtual bool actors_act() const { return true; }
  /// Whether each of several learners needs the others' rollouts, and not only their reports.
  virtual bool shares_rollouts() const { return false; }
  /// Which part of an update the learner computes.
  virtual UpdatePart learner_part() const { return UpdatePart::whole; }
  /// If so, a snapshot must have the target weights too, and every weight exactly.
  bool actors_differentiate() const { return learner_part() != UpdatePart::whole; }
  /// Whether the actors play environments. If not, there are no episodes, and no work for workers.
  virtual bool plays() const { return true; }
  /// Whether a round's updates read that round's own rollouts.
  virtual bool learns_from_new_rollouts() const { return true; }
  /// If not, a rollout that lags by more than actors.max_lag is dropped.
  virtual bool learns_from_stale_rollouts() const { return false; }

  // These are used before a run starts.
  /// Claims or checks where the experience will come from. Throws `ConfigError`.
  virtual void prepare(const Experiment& experiment) const { experiment.model.env.prepare(); }
  /// Throws `Error` unless whatever it runs on a GPU, beside the update, agrees with the CPU.
  virtual void check_on(const Experiment& /*experiment*/, const std::string& /*gpu*/) const {}
  /// For the first line of a run, such as "2 x 8 environments".
  virtual std::string describe_source(const Experiment& experiment) const;
  /// Describes a batch for `troupe check`, as in "128 steps x 16 environments".
  virtual std::string describe_batch(const Experiment& experiment) const;
  /// Says where a resume takes up the experience, given whether the environment saves its state.
  virtual const char* describe_resume(bool env_saves) const {
    return env_saves ? "goes on in mid-episode" : "starts new episodes";
  }
  /// The memory that this kind needs with these actors, beyond that for the weights and acting.
  virtual MemoryUse memory(const Experiment& experiment, const ActorSettings& actors) const;
  /// Changes an experiment so that its first rounds make `updates` updates at little cost.
  virtual void shorten(Experiment& /*experiment*/, std::int64_t /*updates*/) const {}
  /// Loads a test batch of size `envs` into a runner of the whole update, from a rollout that
  /// `make_rollout` supplies. Keep the result alive until the update has ended.
  virtual std::shared_ptr<void> load_test_batch(
      const Model& model, UpdateRunner& runner, std::int64_t envs,
      const std::function<Rollout&(std::int64_t envs)>& make_rollout) const;

  // These are used when a worker joins.
  /// Throws `Error` with the reason if the learner cannot serve `actors` actors in all.
  virtual void require_room(const Experiment& /*experiment*/, int /*actors*/) const {}
  /// Whether more actors make each update larger.
  virtual bool batch_grows(const ActorSettings& actors) const { return actors.sync != Sync::async; }
};

const LearningKind& from_rollouts();
const LearningKind& from_gradients();
const LearningKind& from_replay();
const LearningKind& from_records();
const LearningKind& from_resident_envs();

/// The one place where the kind is chosen.
inline const LearningKind& kind_of(const Experiment& experiment) {
  if (experiment.model.traits.replay) return from_replay();
  if (experiment.data) return from_records();
  if (experiment.actors.resident) return from_resident_envs();
  return experiment.actors.send_gradients ? from_gradients() : from_rollouts();
}

// Helpers for `LearningKind::memory`.
double update_bytes(const Model& model, std::int64_t envs, UpdatePart part);
/// The bytes that one step of one environment takes.
double step_bytes(const Model& model);
double rollout_bytes(const Experiment& experiment);
inline double weight_bytes(const Model& model) {
  return static_cast<double>(model.layout.size() * sizeof(float));
}

}  // namespace troupe
