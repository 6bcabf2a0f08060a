#pragma once

#include "trained_run.h"

namespace troupe {

struct Recording {
  std::int64_t episodes;
  Random seed;
  bool greedy;
  /// Once it is true, the episode under way is cut short and is the last.
  std::function<bool()> interrupted = [] { return false; };
};

/// Plays episodes one after another and writes them to a TFRecord file, as gzip if its name ends in
/// ".gz". The file appears only once it is whole. Throws `ConfigError` if it exists.
EpisodeSummary record_episodes(const TrainedRun& run, const Recording& recording, const Path& path);

}  // namespace troupe
