#pragma once

#include "env_runner.h"
#include "trained_run.h"

namespace troupe {

struct FilmSettings {
  std::int64_t episodes, steps;  ///< It ends with whichever comes first.
  Random seed;
  bool greedy;
  EnvHooks hooks;
};

struct Film {
  std::string gif;
  std::int64_t steps = 0;
  std::vector<double> returns;  ///< Of the episodes that ended.
};

/// The policy at play, as the environment draws it, or else as the agent sees it if that is an
/// image. Throws `ConfigError` if there is neither.
Film film_policy(const TrainedRun& run, const FilmSettings& settings);

}  // namespace troupe
