#include "model.h"

#include <fmt/core.h>

#include <algorithm>

#include "acting_plan.h"
#include "initializers.h"
#include "update_program.h"

namespace troupe {

namespace {

void set_role(Model& model, const Role& role) {
  model.role = role;
  for (NormalizedColumn& column : model.normalized) {
    if (!column.for_each_task) continue;
    column.scope =
        NormalizedColumn::kScope + (role.task > 0 ? fmt::format("task{}/", role.task) : "");
  }
}

void add_acting(Model& model, const TraceSettings& settings) {
  const ActingProgram acting = lower_acting(model, model.layout, 1, {});
  const ActingProgram greedy = lower_acting(model, model.layout, 1, {.greedy = true});
  if (model.seen.size() == model.first_column + 1) {
    model.memories = greedy.memories;
    model.outputs = acting.outputs;
    for (const Columns* states : {&greedy.memories, &acting.memories}) {
      for (const Column& state : *states) {
        if (std::ranges::count(model.seen, state.name, &Column::name) == 0)
          model.seen.push_back(state);
      }
    }
  }
  if (model.is_recurrent() && settings.no_memory_because != nullptr)
    throw Error(fmt::format("{}, so it can have no memory", settings.no_memory_because));
}

void add_learning(Model& model, const TraceSettings& settings) {
  const UpdateProgram update =
      trace_update(model, model.layout, settings.update_envs, UpdatePart::whole);
  model.learns_from_log_probs |= update.lowered.inputs.contains("log_prob");
  Columns offered = model.outputs;
  offered.push_back(kActedValue);
  for (const Column& output : offered) {
    if (update.lowered.inputs.contains(output.name) &&
        std::ranges::count(model.kept_outputs, output.name, &Column::name) == 0)
      model.kept_outputs.push_back(output);
  }
  model.metrics = update.metrics;
  // This also shows that acting works for a whole batch of environments.
  lower_acting(model, model.layout, settings.acting_envs, ActingMode::for_learning(model));
}

}  // namespace

Model trace_model(Model model, const TraceSettings& settings) {
  model.seen = observed_columns(model.env);
  model.normalized = NormalizedColumn::all_of(settings.normalize, model.env);
  model.first_column = model.seen.size();
  model.seen.push_back({"first"});
  for (const Role& role : settings.roles) {
    set_role(model, role);
    add_acting(model, settings);
    add_learning(model, settings);
  }
  set_role(model, settings.roles.at(0));
  use_initializer(model.initializer, model.layout);
  return model;
}

Model Model::in_role(const Role& next, const EnvSetup& its_env) const {
  Model copy = *this;
  copy.env = its_env;
  set_role(copy, next);
  return copy;
}

void Model::require_unchanged(const Layout& copy) const {
  if (copy.slots().size() == layout.slots().size() && copy.size() == layout.size()) return;
  throw Error(fmt::format(
      "the agent uses {}, which its graphs did not have when the run began",
      copy.size() == layout.size() ? copy.slots().back().name : copy.variables().back().name));
}

const NormalizedColumn* Model::find_normalized(const std::string& name) const {
  const auto found = std::ranges::find(normalized, name, &NormalizedColumn::name);
  return found == normalized.end() ? nullptr : &*found;
}

}  // namespace troupe
