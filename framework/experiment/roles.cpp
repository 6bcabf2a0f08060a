#include "roles.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include "config_changes.h"

namespace troupe {

std::vector<Role> widest_roles(const Experiment& experiment) {
  const DirectedAgent* agent = as_directed(*experiment.model.agent);
  std::vector<Role> roles;
  for (std::int64_t task = 0; task < experiment.tasks(); ++task) {
    roles.push_back({task, agent != nullptr ? agent->widest_variant() : Variant()});
  }
  return roles;
}

std::string variant_tensor(std::int64_t task) { return fmt::format("state/variant/{}", task); }

Variant variant_in(const NamedTensors& checkpoint, std::int64_t task) {
  const auto values =
      require_tensor(checkpoint, variant_tensor(task), {DType::i32, {-1}}).as<std::int32_t>();
  return {values.begin(), values.end()};
}

std::optional<std::int64_t> played_task_in(const NamedTensors& checkpoint) {
  if (!checkpoint.contains(kTasksTensor)) return std::nullopt;
  return require_tensor(checkpoint, kTasksTensor, {DType::i64, {2}}).as<std::int64_t>()[1];
}

std::int64_t tasks_begun_in(const NamedTensors& checkpoint) {
  if (!checkpoint.contains(kTasksTensor)) return 1;
  return 1 + require_tensor(checkpoint, kTasksTensor, {DType::i64, {2}}).as<std::int64_t>()[0];
}

Role role_in(const NamedTensors& checkpoint, std::optional<std::int64_t> task) {
  const std::int64_t last = played_task_in(checkpoint).value_or(0);
  if (task > last) {
    throw ConfigError(fmt::format(
        "these weights were not trained on task {}; the tasks count from 0, and their last is {}",
        *task, last));
  }
  Role role{task.value_or(last)};
  if (checkpoint.contains(kDirectorTensor)) role.variant = variant_in(checkpoint, role.task);
  return role;
}

std::optional<std::string> check_resumed_roles(const Experiment& experiment, const Json& before,
                                               const NamedTensors& checkpoint) {
  Json past{{"next_tasks", Json::array()}}, now = past;
  const Json later = parse_json(experiment.resolved).value("next_tasks", Json::array());
  for (std::int64_t task = 0; task + 1 < tasks_begun_in(checkpoint); ++task) {
    past["next_tasks"].push_back(value_at(before, fmt::format("next_tasks.{}", task)));
    if (task < std::ssize(later)) now["next_tasks"].push_back(later[task]);
  }
  for (const std::string& key : differences(past, now, experiment.declarations)) {
    if (experiment.change_rules.has(key, change::kOnlyLocation)) continue;
    throw ConfigError(
        "next_tasks cannot change in the tasks that have begun; only later ones can be changed or "
        "added");
  }
  // Actors save their task only in a run that has roles.
  if (checkpoint.contains(kTasksTensor) != experiment.has_roles()) return "next_tasks";
  return std::nullopt;
}

void require_one_task(const Experiment& experiment, const NamedTensors& source,
                      const std::string& from, const Notice& notice) {
  if (!experiment.actors.own_variants) return;
  const std::string advice = "to go on with another task, add it to next_tasks in troupe resume";
  if (tasks_begun_in(source) > 1) {
    throw ConfigError(fmt::format("--from cannot take the several tasks of {}; {}", from, advice));
  }
  notice("warning: --from takes the weights, but neither chooses nor freezes a path; " + advice);
}

}  // namespace troupe
