#include "tasks.h"

#include <fmt/core.h>
#include "change_rules.h"

namespace troupe {
namespace {

void require_like(const EnvSetup& first, const EnvSetup& env, const Options& options) {
  if (first.fixed_batch || env.fixed_batch)
    options.refuse("id", "cannot be in a sequence with an external: environment");
  require_same_inputs(first, "the first task", env, options);
  const auto require_same = [&](const char* key, auto member) {
    if (env.*member != first.*member)
      options.refuse(key, fmt::format("must be {}, as in the first task", first.*member));
  };
  require_same("step_timeout_seconds", &EnvSetup::step_timeout_seconds);
  require_same("max_restarts", &EnvSetup::max_restarts);
}

}  // namespace

std::vector<Task> read_next_tasks(const Options& root, const EnvSetup& first,
                                  const Catalog& catalog, const ReadingContext& context) {
  limit_changes(root, "next_tasks", change::kOnlyLocation);  // a task that has begun cannot change
  std::vector<Task> tasks;
  for (const Options& task : root.sections(
           "next_tasks", "each has an env section, which takes the place of env in its turn")) {
    const std::optional<std::int64_t> start =
        task.optional_integer("start_step", {1}, "the step of the run at which it begins");
    const std::optional<double> score = task.optional_number(
        "start_return", {}, "it also begins once the last 100 episodes average this");
    if (!start && !score)
      task.refuse("start_step",
                  "is required unless there is a start_return; it is the step of the run at which "
                  "the task begins");
    if (start && !tasks.empty() && start <= tasks.back().start_step)
      task.refuse("start_step", "must lie after that of the task before");
    tasks.push_back({start, score, read_env(task.section("env"), catalog, context)});
    require_like(first, tasks.back().env, task.section("env"));
  }
  return tasks;
}

}  // namespace troupe
