#include "roles.h"

#include <fmt/core.h>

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

}  // namespace troupe
