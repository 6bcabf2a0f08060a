#include "model.h"

#include <algorithm>

#include "policy.h"
#include "update_program.h"

namespace troupe {

void Model::complete(bool normalize_observations, bool normalize_rewards, std::int64_t batch_envs) {
  if (traits.replay && traits.recorded_batch_size)
    throw Error("it asks for both replay and recorded steps");
  seen = observed_columns(env);
  for (std::size_t column = 0; column < env.fields.size(); ++column) {
    const Field& field = env.fields[column];
    if (normalize_observations && field.can_be_normalized()) {
      normalized.push_back({field.label(), field.stacked.size(), column});
    }
  }
  if (normalize_rewards) normalized.push_back({"return", 1});
  first_column = seen.size();
  seen.push_back({"first"});

  const PolicyProgram acting = trace_policy(*this, layout, 1, {});
  seen.insert(seen.end(), acting.memories.begin(), acting.memories.end());
  trace_policy(*this, layout, 1, {.greedy = true});

  if (is_recurrent() && (traits.replay || traits.recorded_batch_size)) {
    throw Error("it learns from unrelated steps, so it can have no memory");
  }

  const UpdateProgram update = trace_update(*this, layout, batch_envs, UpdateRole::whole);
  for (const char* unrecorded : {"reward", "terminated", "truncated", "log_prob"}) {
    if (!traits.recorded_batch_size || !update.lowered.inputs.contains(unrecorded)) continue;
    throw Error("a batch of recorded steps has only observations and actions");
  }
  learns_from_log_probs = update.lowered.inputs.contains("log_prob");
  metrics = update.metrics;
  if (learns_from_log_probs) trace_policy(*this, layout, 1, {.log_prob = true});
}

const Model::Normalized* Model::find_normalized(const std::string& name) const {
  const auto found = std::ranges::find(normalized, name, &Normalized::name);
  return found == normalized.end() ? nullptr : &*found;
}

}  // namespace troupe
