// The roles of a run, which are its tasks and its variants, and those that a checkpoint records.
#pragma once

#include "experiment.h"
#include "troupe/director.h"

namespace troupe {

/// Null unless the agent has a director.
inline const DirectedAgent* as_directed(const Agent& agent) {
  return dynamic_cast<const DirectedAgent*>(&agent);
}

/// Returns a role for each task. Together, their graphs use every variable.
std::vector<Role> widest_roles(const Experiment& experiment);

// The names of tensors in a checkpoint; docs/run-folder.md describes them.
inline constexpr const char* kTasksTensor = "state/tasks";
inline constexpr const char* kDirectorTensor = "state/director";
std::string variant_tensor(std::int64_t task);
Variant variant_in(const NamedTensors& checkpoint, std::int64_t task);

/// The last task that a checkpoint's weights were trained on. Unset for a run without roles.
std::optional<std::int64_t> played_task_in(const NamedTensors& checkpoint);
std::int64_t tasks_begun_in(const NamedTensors& checkpoint);
/// Returns the role in which a checkpoint's weights play a task, by default the last that they were
/// trained on. Throws `ConfigError` for a later task.
Role role_in(const NamedTensors& checkpoint, std::optional<std::int64_t> task = {});

/// For a resume from the config `before`. Throws `ConfigError` if a task that has begun differs.
/// Returns the key to blame if the actors' saved states no longer fit.
std::optional<std::string> check_resumed_roles(const Experiment& experiment, const Json& before,
                                               const NamedTensors& checkpoint);
/// For `--from`. Throws `ConfigError` if a director's run has several tasks.
void require_one_task(const Experiment& experiment, const NamedTensors& source,
                      const std::string& from, const Notice& notice);

}  // namespace troupe
