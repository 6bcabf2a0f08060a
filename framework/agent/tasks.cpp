#include "tasks.h"

#include <fmt/core.h>

namespace troupe {
namespace {

/// Bounds may differ, since each task maps actions onto its own.
bool has_same_columns(const EnvSetup& a, const EnvSetup& b) {
  const auto same_field = [](const Field& x, const Field& y) {
    return x.name == y.name && x.space.kind() == y.space.kind() &&
           x.space.type() == y.space.type() && x.space.counts() == y.space.counts();
  };
  return std::ranges::equal(a.fields, b.fields, same_field) && a.action_type() == b.action_type() &&
         a.action_counts == b.action_counts && a.mask_size == b.mask_size;
}

void require_like(const EnvSetup& first, const EnvSetup& env, const Options& options) {
  if (first.fixed_batch || env.fixed_batch)
    options.refuse("id", "cannot be in a sequence with an external: environment");
  if (!has_same_columns(first, env)) {
    const auto describe = [](const EnvSetup& each) {
      return each.describe_spaces() + (each.mask_size > 0 ? ", masked" : "");
    };
    options.refuse("id", fmt::format("must have the same shapes as the first task, {}, but has {}",
                                     describe(first), describe(env)));
  }
  const auto require_same = [&](const char* key, auto member) {
    if (env.*member != first.*member)
      options.refuse(key, fmt::format("must be {}, as in the first task", first.*member));
  };
  require_same("frame_stack", &EnvSetup::frame_stack);
  require_same("step_timeout_seconds", &EnvSetup::step_timeout_seconds);
  require_same("max_restarts", &EnvSetup::max_restarts);
}

}  // namespace

std::vector<Task> read_next_tasks(const Options& root, const EnvSetup& first,
                                  const Catalog& catalog, const ReadingContext& context) {
  std::vector<Task> tasks;
  for (const Options& task : root.sections(
           "next_tasks", "each has an env section, which takes the place of env in its turn")) {
    const std::optional<std::int64_t> start =
        task.optional_integer("start_step", {1}, "the step of the run at which it begins");
    if (!start)
      task.refuse("start_step", "is required; it is the step of the run at which the task begins");
    if (!tasks.empty() && start <= tasks.back().start_step)
      task.refuse("start_step", "must lie after that of the task before");
    tasks.push_back({start.value(), read_env(task.section("env"), catalog, context)});
    require_like(first, tasks.back().env, task.section("env"));
  }
  return tasks;
}

}  // namespace troupe
