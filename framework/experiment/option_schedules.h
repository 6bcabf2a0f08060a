#pragma once

#include "config_file.h"

namespace troupe {

/// If options of the environment are schedules, gives the config in which they have their first
/// values, and "next_tasks" has a task for each later stage. So any environment can follow one.
Config with_tasks_for_schedules(Config config);

}  // namespace troupe
