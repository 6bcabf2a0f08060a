#pragma once

#include <functional>
#include <optional>
#include <string>

#include "checkpoint_file.h"
#include "config_file.h"
#include "env_section.h"
#include "event_file.h"
#include "files.h"
#include "replay_segments.h"
#include "statistics.h"

namespace troupe {

constexpr const char* kConfigFile = "config.json";
constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kEvaluationsFile = "evaluations.jsonl";
constexpr const char* kStatusFile = "status.json";
constexpr const char* kSummaryFile = "summary.json";
/// Goes before the keys of evaluations where they stand beside the metrics.
constexpr const char* kEvaluationPrefix = "evaluation/";

/// Reads a run folder, whether or not a process is training in it.
class RunReader {
 public:
  /// Throws `ConfigError` unless the folder holds a run.
  explicit RunReader(Path path);
  static bool holds_run(const Path& path);

  const Path& path() const { return path_; }
  Config config() const;
  Path checkpoint_path(const std::string& name) const;

  /// The last checkpoint or, with a notice if that is damaged, the one before it. Unset if there is
  /// none; throws if all are damaged.
  std::optional<Checkpoint> newest_checkpoint(const Notice& notice) const;

 private:
  Path path_;
};

/// Writes a run folder, and holds its lock for as long as it lives. A crash at any instant leaves a
/// folder that can be resumed.
class RunWriter {
 public:
  /// Makes a new run, with a first checkpoint if one is given. Throws `ConfigError` if `path` is
  /// anything but absent or an empty folder.
  static RunWriter create(const Path& path, const std::string& config, const Checkpoint* first);
  /// Throws `Error` if another process is using the run.
  static RunWriter open(const Path& path);

  const RunReader& reader() const { return reader_; }
  ReplaySegments& replay() { return replay_; }

  /// Prepares to go on from step `steps` with this config: drops the later lines of both logs and
  /// the summary, and moves a damaged last checkpoint aside so that it never replaces the good one
  /// before it. Gives the steps of the last evaluation on record.
  std::int64_t rewind(std::int64_t steps, const std::string& config);
  /// Moves the best checkpoint aside, for when its score no longer compares. Gives where it went.
  std::optional<Path> retire_best();

  void log(const std::string& line);
  /// The last checkpoint becomes the previous one.
  void save_last(const Checkpoint& checkpoint);
  /// Logs the evaluation of a checkpoint, and keeps it as the best unless an earlier one of its
  /// task beat it.
  void save_evaluation(const Checkpoint& checkpoint, const EpisodeSummary& episodes);
  /// Not synced, since it says nothing that outlasts the process.
  void save_status(const std::string& json);
  void save_summary(const std::string& json);

 private:
  RunWriter(const Path& path, File lock, const std::string* new_config = nullptr);

  RunReader reader_;
  File lock_;
  File metrics_;
  std::optional<EventFile> events_;  ///< Unset between `open` and `rewind`.
  ReplaySegments replay_;
  std::optional<double> best_score_;
  std::optional<std::int64_t> best_task_;
};

}  // namespace troupe
