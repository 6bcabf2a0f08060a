#include "acting_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include "action_outputs.h"

namespace troupe {

ActingGraph trace_acting(const Model& model, Trace& trace, std::int64_t envs, ActingMode mode) {
  const ColumnSource source = inputs_of(trace, envs);
  Observations observations = make_observations(model, source, source);
  ActingGraph program;
  std::map<std::string, Expr> remembered;
  // A state that this mode does not use stays as it is.
  for (const Column& state : std::span(model.seen).subspan(model.first_column + 1))
    remembered[program.memories.emplace_back(state).name] = source(state);
  observations.recall = [&](const std::string& name, std::int64_t width) {
    const Column column = memory_column(name, width);
    if (remembered.try_emplace(column.name).second) program.memories.push_back(column);
    return source(column);
  };
  observations.remember = [&](const std::string& name, Expr state) {
    remembered[memory_column(name, 0).name] = state;
  };
  const auto value_of = [&](const Schedule& schedule) {
    return schedule_input(trace, program.schedules, schedule);
  };
  const Decision decision = model.agent->act({observations, mode.greedy, value_of, model.role});

  const auto add_output = [&](const Column& column, Expr value) {
    if (!value || value.type() != column.rows(envs)) {
      throw Error(fmt::format("acting must give {} as {}, but gives {}", column.name,
                              to_string(column.rows(envs)),
                              value ? to_string(value.type()) : "none"));
    }
    program.outputs.push_back(value);
  };
  const auto decide = [&](const Column& column, Expr value) {
    add_output(program.decided.emplace_back(column), value);
  };
  decide({"action", model.env.action_type()}, decision.action);
  decide({"env_action", model.env.action_type()}, to_env_units(decision.action, model.env));
  if (mode.log_prob) decide({"log_prob"}, decision.log_prob);
  if (mode.value && decision.value) decide({"value"}, in_env_units(model, decision.value));
  if (mode.distribution) {
    for (const auto& [column, value] : distribution_outputs(
             model, decision.distribution, observations.action_mask, source, mode.tempered))
      decide(column, value);
  }
  const auto keeps = [&](const Column& column) {
    return mode.kept_outputs &&
           std::ranges::count(model.kept_outputs, column.name, &Column::name) > 0;
  };
  for (const auto& [name, value] : decision.outputs) {
    const Shape& shape = value.shape();
    const Column& column = program.named_outputs.emplace_back(
        Column{kOutputPrefix + name,
               {DType::f32, {shape.begin() + (shape.empty() ? 0 : 1), shape.end()}}});
    if (mode.all_outputs || keeps(column)) decide(column, value);
  }
  if (keeps(kActedValue)) decide(kActedValue, decision.value);
  for (const Column& memory : program.memories) add_output(memory, remembered[memory.name]);
  return program;
}

ActingProgram lower_acting(const Model& model, Layout& layout, std::int64_t envs, ActingMode mode,
                           Packing packing) {
  Trace trace(*model.ops, layout);
  const ActingGraph graph = trace_acting(model, trace, envs, mode);

  return {lower(trace, graph.outputs, packing, Weights::steady), graph.decided, graph.memories,
          graph.schedules, graph.named_outputs};
}

ActingProgram lower_acting(const Model& model, std::int64_t envs, ActingMode mode,
                           Packing packing) {
  Layout layout = model.layout;
  ActingProgram program = lower_acting(model, layout, envs, mode, packing);
  model.require_unchanged(layout);
  return program;
}

Model with_action_masks(Model model) {
  if (model.env.is_continuous() || model.env.mask_size > 0) return model;
  const std::vector<std::int64_t>& counts = model.env.action_counts;
  model.env.mask_size = std::reduce(counts.begin(), counts.end());
  model.seen.insert(model.seen.begin() + static_cast<std::ptrdiff_t>(model.first_column++),
                    {"action_mask", {DType::u8, {model.env.mask_size}}});
  return model;
}

ActingPlan::ActingPlan(const Model& model, VariableStore& store, std::int64_t envs, ActingMode mode)
    : ActingPlan(model, store, envs, lower_acting(model, envs, mode, packing_for(store.device()))) {
}

ActingPlan::ActingPlan(const Model& model, VariableStore& store, std::int64_t envs,
                       const ActingProgram& program)
    : store_(&store),
      device_(&store.device()),
      plan_(store.compile(program.lowered)),
      schedules_(program.schedules, plan_),
      first_column_(model.first_column),
      key_(plan_.input(Trace::kRandomKey)),
      columns_(program.decided),
      decided_(make_table(columns_, envs)),
      log_probs_(find("log_prob")),
      kept_outputs_(std::ranges::count_if(
          model.kept_outputs, [&](const Column& each) { return find(each.name) != nullptr; })) {
  for (const Column& column : model.seen) inputs_.push_back(plan_.input(column.name));

  set_steps(std::numeric_limits<std::int64_t>::max());
}

const HostTensor* ActingPlan::find(const std::string& name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  return found == columns_.end() ? nullptr : &decided_[found - columns_.begin()];
}

void ActingPlan::set_input(const std::string& name, std::span<const float> values) {
  if (const Port port = plan_.input(name)) device_->upload(port.address, values.data(), port.bytes);
}

void ActingPlan::set_steps(std::int64_t steps) { schedules_.upload(*device_, steps); }

void ActingPlan::begin_acting(Table& seen, std::uint64_t random_key) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i]) device_->upload(inputs_[i].address, seen[i].bytes.data(), inputs_[i].bytes);
  }
  if (key_) device_->upload(key_.address, &random_key, sizeof random_key);
  if (std::exchange(revision_, store_->revision()) != store_->revision()) plan_.set_up();
  plan_.run();
  std::size_t output = 0;
  const auto download = [&](HostTensor& to) {
    device_->download(to.bytes.data(), plan_.output(output++).address, to.bytes.size());
  };
  for (HostTensor& tensor : decided_) download(tensor);
  for (std::size_t i = first_column_ + 1; i < seen.size(); ++i) download(seen[i]);
  device_->submit();
}

void ActingPlan::end_acting(Table& seen) {
  device_->synchronize();
  std::ranges::fill(seen[first_column_].as<float>(), 0.0F);
}

void ActingPlan::begin_episode(Table& seen, int env) const {
  seen[first_column_].as<float>()[env] = 1;
  for (std::size_t i = first_column_ + 1; i < seen.size(); ++i) {
    const std::int64_t width = seen[i].type.shape[1];
    std::ranges::fill(seen[i].as<float>().subspan(env * width, width), 0.0F);
  }
}

}  // namespace troupe
