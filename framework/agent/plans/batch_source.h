// What an agent's `learn` reads: consecutive steps, or transitions drawn from replay.
#pragma once

#include "observation_inputs.h"

namespace troupe {

/// The inputs of an update. Either the batch or the transitions are filled.
struct UpdateInputs {
  Batch batch;
  Transitions transitions;
  std::int64_t rows = 0;
  std::int64_t state_rows = 0;  ///< How many of a batch's first rows come with recurrent states.
  bool wants_errors = false;    ///< Whether `learn` must give priorities back.
};

/// This class itself gives consecutive steps.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// The width of an update's batch, if the actors deliver so many environments for it.
  virtual std::int64_t width(const Model& /*model*/, std::int64_t envs) const { return envs; }
  virtual UpdateInputs inputs(const Model& model, Trace& trace, std::int64_t width) const;
};

const BatchSource& batch_source(const AgentTraits& traits);

/// `per_step` and `per_sequence` are as for `make_observations`.
Batch trace_batch(const Model& model, std::int64_t steps, std::int64_t envs,
                  const ColumnSource& per_step, const ColumnSource& per_sequence);

}  // namespace troupe
