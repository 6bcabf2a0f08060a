#pragma once

#include "trained_run.h"

namespace troupe {

constexpr std::int64_t kUsualEpisodes = 100, kMostEpisodes = 10'000'000;

struct Scoring {
  std::int64_t episodes = kUsualEpisodes;
  std::optional<std::int64_t> seed;  ///< By default the run's.
  bool sample = false;
  // After a stuck environment has made `score_run` throw, its thread may still call these.
  Notice notice;
  std::function<void(const Evaluation&)> after_step;
};

struct Score {
  EpisodeSummary summary;
  std::string json;  ///< As `troupe eval --json` prints it.
};

/// Plays all the episodes, with the restarts that training would allow.
Score score_run(const TrainedRun& run, const Scoring& scoring);

}  // namespace troupe
