#include "model.h"

#include <fmt/core.h>

#include <algorithm>

#include "acting_plan.h"
#include "update_program.h"

namespace troupe {

namespace {

void add_acting(Model& model) {
  const ActingProgram acting = lower_acting(model, model.layout, 1, {});
  if (!model.is_recurrent())
    model.seen.insert(model.seen.end(), acting.memories.begin(), acting.memories.end());
  model.acting_reads.add(acting.reads);
  lower_acting(model, model.layout, 1, {.greedy = true});

  const bool unrelated_steps = model.traits.replay || model.traits.recorded_batch_size;
  if (model.is_recurrent() && unrelated_steps)
    throw Error("it learns from unrelated steps, so it can have no memory");
  if (model.directed() == nullptr) return;
  if (model.is_recurrent())
    throw Error("its network changes within episodes, so it can have no memory");
  if (unrelated_steps) throw Error("it has a director, so it must learn from rollouts");
}

void add_learning(Model& model, std::int64_t batch_envs) {
  const UpdateProgram update = trace_update(model, model.layout, batch_envs, UpdatePart::whole);
  for (const char* unrecorded : {"reward", "terminated", "truncated", "log_prob"}) {
    if (!model.traits.recorded_batch_size || !update.lowered.inputs.contains(unrecorded)) continue;
    throw Error("a batch of recorded steps has only observations and actions");
  }
  model.learns_from_log_probs |= update.lowered.inputs.contains("log_prob");
  model.metrics = update.metrics;
  model.acting_reads.add(
      {.binarized = update.reads.binarized});  // such as a critic, which never acts
  if (model.learns_from_log_probs) lower_acting(model, model.layout, 1, {.log_prob = true});
}

}  // namespace

void Model::complete(const NormalizeSettings& normalize, std::int64_t batch_envs,
                     const std::vector<Role>& roles) {
  if (traits.replay && traits.recorded_batch_size)
    throw Error("it asks for both replay and recorded steps");
  seen = observed_columns(env);
  normalized = NormalizedColumn::all_of(normalize, env);
  first_column = seen.size();
  seen.push_back({"first"});

  for (const Role& each : roles) {
    take_role(each);
    add_acting(*this);
    add_learning(*this, batch_envs);
  }
  take_role(roles.at(0));
}

void Model::require_unchanged(const Layout& copy) const {
  if (copy.slots().size() == layout.slots().size() && copy.size() == layout.size()) return;
  throw Error(fmt::format(
      "the agent uses {}, which its graphs did not have when the run began",
      copy.size() == layout.size() ? copy.slots().back().name : copy.variables().back().name));
}

void Model::take_role(const Role& next) {
  role = next;
  if (directed() == nullptr) return;
  // What a director keeps of a task means nothing without that task's statistics.
  for (NormalizedColumn& column : normalized) {
    column.scope =
        NormalizedColumn::kScope + (role.task > 0 ? fmt::format("task{}/", role.task) : "");
  }
}

const NormalizedColumn* Model::find_normalized(const std::string& name) const {
  const auto found = std::ranges::find(normalized, name, &NormalizedColumn::name);
  return found == normalized.end() ? nullptr : &*found;
}

}  // namespace troupe
