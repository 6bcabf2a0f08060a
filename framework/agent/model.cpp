#include "model.h"

#include <algorithm>

#include "policy.h"
#include "update_program.h"

namespace troupe {

void Model::complete(bool normalize_observations, bool normalize_rewards, std::int64_t batch_envs) {
  for (const Field& field : env.fields) {
    if (normalize_observations && field.can_be_normalized()) {
      normalized.push_back({field.label(), field.stacked.size(), seen.size()});
    }
    seen.push_back({field.label(), field.stacked});
  }
  if (normalize_rewards) normalized.push_back({"return", 1});
  if (env.mask_size > 0) seen.push_back({"action_mask", {DType::u8, {env.mask_size}}});
  first_column = seen.size();
  seen.push_back({"first"});

  const PolicyProgram acting = trace_policy(*this, layout, 1, {});
  seen.insert(seen.end(), acting.memories.begin(), acting.memories.end());
  trace_policy(*this, layout, 1, {.greedy = true});

  const UpdateProgram update = trace_update(*this, layout, batch_envs, UpdateRole::whole);
  learns_from_log_probs = update.lowered.inputs.contains("log_prob");
  metrics = update.metrics;
  if (learns_from_log_probs) trace_policy(*this, layout, 1, {.log_prob = true});
}

const Model::Normalized* Model::find_normalized(const std::string& name) const {
  const auto found = std::ranges::find(normalized, name, &Normalized::name);
  return found == normalized.end() ? nullptr : &*found;
}

}  // namespace troupe
