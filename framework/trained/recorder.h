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
  /// number. After a failed write, those that did not fit are left out.
  std::int64_t publish();

 private:
  void write(std::string_view records);
  void write_whole();

  std::recursive_mutex mutex_;
  OutputFile file_;
  bool compressed_;
  std::string whole_, begun_;  ///< Unwritten records of the ended episodes, and of the current one.
  std::int64_t episodes_ = 0;  ///< How many episodes have ended.
  /// The size of the part of the file that holds only whole episodes, and their number.
  std::size_t safe_bytes_ = 0;
  std::int64_t safe_episodes_ = 0;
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
