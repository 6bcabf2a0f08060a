#include "idle_settings.h"

#include <fmt/core.h>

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
    warn_if_late("the start_step of its last task", experiment.next_tasks.back().start_step);
}

}  // namespace troupe
