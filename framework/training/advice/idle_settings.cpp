#include "idle_settings.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include "config_changes.h"

namespace troupe {

void warn_of_idle_settings(const Experiment& experiment, const Notice& notice) {
  const StopSettings& stop = experiment.stop;
  if (stop.rate_is_zero && stop.rate_is_zero < stop.steps.value_or(INT64_MAX)) {
    notice(fmt::format("the run will end by step {}, where optimizer.learning_rate reaches 0",
                       *stop.rate_is_zero));
  }
  const auto warn_if_late = [&](const std::string& key, std::int64_t step) {
    if (stop.steps && step >= stop.steps)
      notice(fmt::format("warning: the run stops before {}, {}", key, step));
  };
  if (experiment.averaging) warn_if_late("swa.start_step", experiment.averaging->start_step);
  if (!experiment.next_tasks.empty())
    warn_if_late("the start_step of its last task",
                 experiment.next_tasks.back().start_return
                     ? 0
                     : experiment.next_tasks.back().start_step.value());
}

void warn_of_what_never_happened(const Experiment& experiment, const Progress& last,
                                 const Notice& notice) {
  const bool has_episodes = last.recent.episodes > 0 && experiment.tasks() == 1;
  for (const std::string name : value_at(parse_json(experiment.resolved), "env.metrics")) {
    if (has_episodes && !last.recent.find("env/" + name))
      notice(fmt::format(
          "warning: env.metrics has {}, which none of the last episodes had in its info", name));
  }
  if (last.updates == 0) notice("warning: no update was made, so nothing was learned");
}

}  // namespace troupe
