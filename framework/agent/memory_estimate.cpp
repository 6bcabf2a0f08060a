#include "memory_estimate.h"

#include <algorithm>

#include "acting_plan.h"
#include "replay_buffer.h"

namespace troupe {

MemoryEstimate::MemoryEstimate(const Experiment& experiment, int members) {
  const Model& model = experiment.model;
  const ActorSettings actors = experiment.actors.with(members);
  Layout layout = model.layout;
  const auto real = [](auto count) { return static_cast<double>(count); };
  const auto update_bytes = [&](std::int64_t envs, UpdatePart part) {
    const UpdateProgram update = trace_update(model, layout, envs, part);
    const auto is_plain = [](const UpdateProgram::Loop& loop) {
      return loop.units == 0 && (!loop.is_periodic() || loop.stages[0].updates == 0);
    };
    if (part != UpdatePart::whole &&
        (update.updates() != 1 || !std::ranges::all_of(update.loops, is_plain))) {
      throw NotOneUpdate(experiment.agent_type + " does not make one update from each batch");
    }
    return real(update.lowered.arena_bytes + update.lowered.region_bytes);
  };
  const double weights = real(layout.size() * sizeof(float));
  const double step = real(row_bytes(model.seen) + model.env.action_type().bytes() + 16);
  const double rollout = step * actors.envs_each * real(model.traits.rollout_steps + 2);

  const Lowered policy = lower_acting(model, layout, actors.envs_each, {}).lowered;
  actor = weights + 2 * step * actors.envs_each + real(policy.arena_bytes + policy.region_bytes);
  // The weights, gradient and slots; a backup; two checkpoints on their way to disk; snapshots.
  learner = weights * (17 + real(std::min(actors.min_lag + actors.count, actors.max_lag + 2)));
  if (actors.send_gradients) {
    actor += weights + rollout + update_bytes(actors.envs_each, UpdatePart::gradient_only);
  } else if (model.directed() != nullptr) {
    learner += members * update_bytes(actors.envs_each, UpdatePart::whole);
  } else {
    const std::int64_t batch_envs = std::int64_t{actors.rollouts_per_batch} * actors.envs_each;
    learner += update_bytes(model.traits.replay ? experiment.update_envs() : batch_envs,
                            UpdatePart::whole);
  }
  if (experiment.averaging) learner += 7 * weights;  // the slot, its copies, and its plan
  if (experiment.data) learner += step * real(experiment.data->capacity);
  if (model.traits.replay) learner += ReplayBuffer::memory_needed(model.env, *model.traits.replay);
  double delivery = actors.send_gradients ? weights : rollout;
  for (const NormalizedColumn& column : model.normalized)
    delivery += real(4 * column.width * sizeof(double));  // its moments
  learner += delivery * real(actors.rollouts_alive());
  // A remote actor's weights and rollout also pass through the buffers of its connection.
  learner += 2 * (weights + delivery) * std::max(members - experiment.actors.count, 0);
}

}  // namespace troupe
