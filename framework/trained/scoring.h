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
  std::vector<Rival> rivals;  ///< For a game; see `find_rival`.
};

struct Score {
  EpisodeSummary summary;
  std::string json;  ///< As `troupe eval --json` prints it.
};

/// "random", or the folder of a run whose last weights play. Throws `ConfigError` unless it fits
/// the game.
Rival find_rival(const std::string& name, const TrainedRun& against, bool sample,
                 const Allowed& allowed, const Catalog& catalog, const Notice& notice);

/// Plays all the episodes, with the restarts that training would allow.
Score score_run(const TrainedRun& run, const Scoring& scoring);

}  // namespace troupe
