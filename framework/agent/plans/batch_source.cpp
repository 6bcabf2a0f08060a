#include "batch_source.h"

#include "replay_buffer.h"

namespace troupe {
namespace {

class ReplaySource final : public BatchSource {
  std::int64_t width(const Model& model, std::int64_t /*envs*/) const override {
    return model.traits.replay.value().batch_size / model.learners;
  }

  UpdateInputs inputs(const Model& model, Trace& trace, std::int64_t width) const override {
    const Columns columns = ReplayBuffer::sample_columns(model.env);
    const ColumnSource now = inputs_of(trace, width);
    const ColumnSource next = inputs_of(trace, width, ReplayBuffer::kNext);
    return {.transitions = {.observations = make_observations(model, now, now),
                            .actions = now(columns[ReplayBuffer::kAction]),
                            .rewards = scale_rewards(model, now(columns[ReplayBuffer::kReward])),
                            .next_observations = make_observations(model, next, next),
                            .discounts = now(columns[ReplayBuffer::kDiscount]),
                            .weights = now(columns[ReplayBuffer::kWeight])},
            .rows = width,
            .wants_errors = model.traits.replay.value().prioritized};
  }
};

}  // namespace

UpdateInputs BatchSource::inputs(const Model& model, Trace& trace, std::int64_t width) const {
  const std::int64_t steps = model.traits.rollout_steps, rows = steps * width;
  return {
      .batch = trace_batch(model, steps, width, inputs_of(trace, rows), inputs_of(trace, width)),
      .rows = rows};
}

const BatchSource& batch_source(const AgentTraits& traits) {
  static const BatchSource consecutive;
  static const ReplaySource replay;
  return traits.replay ? replay : consecutive;
}

Batch trace_batch(const Model& model, std::int64_t steps, std::int64_t envs,
                  const ColumnSource& per_step, const ColumnSource& per_sequence) {
  const Columns acted = Rollout::acted_columns(model.env.action_type());
  return {.steps = steps,
          .envs = envs,
          .observations = make_observations(model, per_step, per_sequence),
          .actions = per_step(acted[Rollout::kAction]),
          .log_probs = per_step(acted[Rollout::kLogProb]),
          .rewards = scale_rewards(model, per_step(acted[Rollout::kReward])),
          .terminated = per_step(acted[Rollout::kTerminated]),
          .truncated = per_step(acted[Rollout::kTruncated])};
}

}  // namespace troupe
