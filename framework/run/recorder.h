#pragma once

#include <mutex>

#include "evaluation.h"
#include "trained_run.h"

namespace troupe {

/// A TFRecord file of whole episodes, as gzip if its name ends in ".gz". Any thread may use it.
class EpisodeFile {
 public:
  /// Throws `ConfigError` if it exists.
  explicit EpisodeFile(const Path& path);

  void add_step(std::string_view example);
  void end_episode();
  /// Drops the steps since the last episode's end.
  void drop_episode();
  /// Makes the file appear with the episodes that have ended, unless there are none. Gives their
  /// number.
  std::int64_t publish();

 private:
  void write(std::string_view records);

  std::recursive_mutex mutex_;
  OutputFile file_;
  bool compressed_;
  std::int64_t episodes_ = 0;
  std::string whole_, begun_;  ///< Not yet written: of ended episodes, and of the one under way.
  /// Where the episode under way starts in the file, once a part of it is there.
  std::optional<std::size_t> begun_at_;
};

struct Recording {
  std::int64_t episodes;
  Random seed;
  bool greedy;
  EnvHooks hooks;
  Notice notice;
  /// Once it is true, the episode under way is cut short and is the last.
  std::function<bool()> interrupted = [] { return false; };
};

/// Plays episodes one after another. An environment that crashes is restarted as in training, and
/// that episode is dropped.
EpisodeSummary record_episodes(const TrainedRun& run, const Recording& recording,
                               EpisodeFile& file);

}  // namespace troupe
