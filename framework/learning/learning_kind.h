#pragma once

#include "collector.h"
#include "updater.h"

namespace troupe {

/// In bytes.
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
  /// What the learner computes of an update.
  virtual UpdatePart learner_part() const { return UpdatePart::whole; }
  /// If so, a snapshot must have the target weights too, and every weight exactly.
  bool actors_differentiate() const { return learner_part() != UpdatePart::whole; }
  /// Whether a round's updates read that round's own rollouts.
  virtual bool learns_from_new_rollouts() const { return true; }

  // Before a run.
  /// Claims or checks where the experience will come from. Throws `ConfigError`.
  virtual void prepare(const Experiment& experiment) const { experiment.model.env.prepare(); }
  /// For the first line of a run, such as "2 x 8 environments".
  virtual std::string describe_source(const Experiment& experiment) const;
  /// For `troupe check`, such as "128 steps x 16 environments".
  virtual std::string describe_batch(const Experiment& experiment) const;
  /// What this kind needs beside the weights and the acting, with these actors.
  virtual MemoryUse memory(const Experiment& experiment, const ActorSettings& actors) const;
  /// Changes an experiment so that its first rounds make `updates` updates at little cost.
  virtual void shorten(Experiment& /*experiment*/, std::int64_t /*updates*/) const {}
  /// Gives a runner of the whole update a batch of size `envs`, made from a rollout that it asks
  /// `make_rollout` for. Keep the result until the update has ended.
  virtual std::shared_ptr<void> load_test_batch(
      const Model& model, UpdateRunner& runner, std::int64_t envs,
      const std::function<Rollout&(std::int64_t envs)>& make_rollout) const;

  // When a worker joins, so that there are `actors` in all.
  /// Throws `Error` with the reason if it cannot serve so many.
  virtual void require_room(const Experiment& /*experiment*/, int /*actors*/) const {}
  /// Whether more actors make each update larger.
  virtual bool batch_grows(const ActorSettings& actors) const { return actors.sync != Sync::async; }
};

const LearningKind& from_rollouts();
const LearningKind& from_gradients();
const LearningKind& from_replay();
const LearningKind& from_records();

/// The one place where the kind is chosen.
inline const LearningKind& kind_of(const Experiment& experiment) {
  if (experiment.model.traits.replay) return from_replay();
  if (experiment.data) return from_records();
  return experiment.actors.send_gradients ? from_gradients() : from_rollouts();
}

// For `LearningKind::memory`.
double update_bytes(const Model& model, std::int64_t envs, UpdatePart part);
/// Of one step in one environment.
double step_bytes(const Model& model);
double rollout_bytes(const Experiment& experiment);
inline double weight_bytes(const Model& model) {
  return static_cast<double>(model.layout.size() * sizeof(float));
}

}  // namespace troupe
