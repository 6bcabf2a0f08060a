#include "memory_estimate.h"

#include <fmt/core.h>
#include <algorithm>
#include "acting_plan.h"
#include "learning_kind.h"
#include "machine.h"

namespace troupe {
namespace {

// In copies of the weights. The learner's state is the weights, their gradient and up to three
// slots. It has a backup of that, and two checkpoints on their way to the disk.
constexpr double kStateCopies = 5, kSavedCopies = 3 * 4;
/// An average's slot, that slot in the backup and the checkpoints, and the values of its plan.
constexpr double kAverageCopies = 7;

}  // namespace

MemoryEstimate::MemoryEstimate(const Experiment& experiment, int actors) {
  const Model& model = experiment.model;
  const ActorSettings settings = experiment.actors.with(actors);
  const auto real = [](auto count) { return static_cast<double>(count); };
  const double weights = weight_bytes(model);
  const MemoryUse own = kind_of(experiment).memory(experiment, settings);

  Layout layout = model.layout;
  const Lowered acting = lower_acting(model, layout, settings.envs_each, {}).lowered;
  actor = own.each_actor + weights + 2 * step_bytes(model) * settings.envs_each +
          real(acting.arena_bytes + acting.region_bytes);

  double delivery = own.each_delivery;
  for (const NormalizedColumn& column : model.normalized)
    delivery += real(4 * column.width * sizeof(double));  // its moments
  const double snapshots = real(std::min(settings.min_lag + actors, settings.max_lag + 2));
  learner = own.learner + delivery * real(settings.rollouts_alive()) +
            weights * (kStateCopies + kSavedCopies + snapshots +
                       (experiment.averaging ? kAverageCopies : 0));
  // A remote actor's weights and deliveries also pass through the buffers of its connection.
  learner += 2 * (weights + delivery) * std::max(actors - experiment.actors.count, 0);
  // The pool is in the learner, in two checkpoints and in every actor.
  const double pool =
      experiment.self_play ? weights * real(experiment.self_play->pool_size + 1) : 0;
  learner += 3 * pool;
  actor += 2 * pool + (experiment.game() != nullptr ? 3 * rollout_bytes(experiment) : 0);
  for (std::size_t policy = 1; policy < experiment.policies.size(); ++policy) {
    const MemoryEstimate other(experiment.of_policy(policy), actors);
    learner += other.learner;
    actor += other.actor;
  }
  process = learner + actor * experiment.actors.count;
}

void require_memory(const Experiment& experiment) {
  const double needed = MemoryEstimate(experiment, experiment.actors.count).process;
  const auto usable = static_cast<double>(usable_memory_bytes());
  if (needed <= usable) return;
  throw ConfigError(fmt::format(
      "{}: training needs about {:.1f} GiB of memory, and {:.1f} GiB is the limit here; {}",
      experiment.source, needed / (1 << 30), usable / (1 << 30),
      advice_to_lower(experiment, {"actors.count", "actors.envs_each", "agent.rollout_steps",
                                   "agent.buffer_size", "agent.batch_size",
                                   "data.min_after_dequeue", "data.capacity"})));
}

void require_room(const Experiment& experiment, int actors) try {
  if (actors > ActorSettings::kMostActors)
    throw Error(fmt::format("the limit is {}", ActorSettings::kMostActors));
  if (experiment.actors.with(actors).rollouts_per_batch * experiment.rollout_rows() > kMaxBatchRows)
    throw Error("a batch would be over the limit of 2^30 steps");
  kind_of(experiment).require_room(experiment, actors);
  const double bytes = MemoryEstimate(experiment, actors).process;
  if (bytes > static_cast<double>(usable_memory_bytes()))
    throw Error(fmt::format("it would need about {:.1f} GiB of memory", bytes / (1 << 30)));
} catch (const Error& reason) {
  throw Error(
      fmt::format("the learner has no room for {} actors in all: {}", actors, reason.what()));
}

}  // namespace troupe
