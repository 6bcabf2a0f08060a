#include "batch_source.h"

#include <algorithm>
#include "replay_buffer.h"

namespace troupe {
namespace {

class ReplaySource final : public BatchSource {
  std::int64_t width(const Model& model, std::int64_t /*envs*/) const override {
    return model.traits.replay.value().batch_size / model.learners;
  }

  UpdateInputs inputs(const Model& model, Trace& trace, std::int64_t width) const override {
    const Columns columns = ReplayBuffer::sample_columns(model.env);
    const std::int64_t sequences = width / model.drawn_steps();
    if (width % model.drawn_steps() != 0)
      throw Error(
          "with a memory, agent.sequence_steps must divide each learner's agent.batch_size");
    if (model.is_recurrent() && model.hindsight)
      throw Error("agent.her cannot go with a memory, whose stored states have seen the real goal");
    const ColumnSource now = inputs_of(trace, width);
    const ColumnSource next = inputs_of(trace, width, ReplayBuffer::kNext);
    return {
        .transitions = {.observations = make_observations(model, now, inputs_of(trace, sequences)),
                        .actions = now(columns[ReplayBuffer::kAction]),
                        .rewards = scale_rewards(model, now(columns[ReplayBuffer::kReward])),
                        .next_observations = make_observations(
                            model, next, inputs_of(trace, sequences, ReplayBuffer::kNext)),
                        .discounts = now(columns[ReplayBuffer::kDiscount]),
                        .weights = now(columns[ReplayBuffer::kWeight])},
        .rows = width,
        .wants_errors = model.traits.replay.value().prioritized};
  }
};

}  // namespace

UpdateInputs BatchSource::inputs(const Model& model, Trace& trace, std::int64_t width) const {
  const std::int64_t steps = model.traits.rollout_steps, rows = steps * width;
  const std::int64_t state_rows =
      model.is_recurrent() && model.sequence_steps < steps ? rows : width;
  const auto first_states = [states = inputs_of(trace, state_rows), width](const Column& column) {
    return slice(states(column), 0, 0, width);
  };
  return {.batch = trace_batch(model, steps, width, inputs_of(trace, rows), first_states),
          .rows = rows,
          .state_rows = state_rows};
}

const BatchSource& batch_source(const AgentTraits& traits) {
  static const BatchSource consecutive;
  static const ReplaySource replay;
  return traits.replay ? replay : consecutive;
}

Batch trace_batch(const Model& model, std::int64_t steps, std::int64_t envs,
                  const ColumnSource& per_step, const ColumnSource& per_sequence) {
  const Columns acted = model.acted();
  return {.steps = steps,
          .envs = envs,
          .observations = make_observations(model, per_step, per_sequence),
          .actions = per_step(acted[Rollout::kAction]),
          .log_probs = per_step(acted[Rollout::kLogProb]),
          .rewards = scale_rewards(model, per_step(acted[Rollout::kReward])),
          .terminated = per_step(acted[Rollout::kTerminated]),
          .truncated = per_step(acted[Rollout::kTruncated]),
          .output =
              [&model, per_step](const std::string& name) {
                const auto column =
                    std::ranges::find(model.outputs, kOutputPrefix + name, &Column::name);
                if (column == model.outputs.end())
                  throw Error("learn reads the output " + name + ", which act does not give");
                return per_step(*column);
              },
          .values = model.on_policy ? per_step(kActedValue) : Expr()};
}

}  // namespace troupe
