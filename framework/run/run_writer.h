#pragma once

#include "checkpoint_keeper.h"
#include "reports.h"
#include "run_logs.h"

namespace troupe {

/// Writes a run folder, and holds its lock for as long as it lives. It follows the folder if that
/// is moved. A crash at any instant leaves a folder that can be resumed.
class RunWriter {
 public:
  /// What a resume changes in the folder.
  struct Resumption {
    std::int64_t steps;  ///< The step of the checkpoint that it resumes from.
    std::string config;
    Provenance provenance;
    std::vector<std::string> damaged;  ///< The names of the damaged checkpoints.
    bool retires_best = false;
    std::optional<std::pair<std::int64_t, std::int64_t>> replay;  ///< The range of its records.
    /// Whether it may write a summary without a step, for a run that was killed as it ended.
    bool may_finish = false;
    bool keeps_summary = false;  ///< Set for a finished run that lacks only its last evaluation.
  };

  /// Makes a new run, with a first checkpoint if one is given. Throws `ConfigError` if `path` is
  /// anything but absent or an empty folder.
  static RunWriter create(const Path& path, const std::string& config, const Provenance& provenance,
                          const Checkpoint* first);
  /// Opens an existing run, and writes nothing. Throws `Error` if another process is using it.
  static RunWriter open(const Path& path);
  static bool is_in_use(const Folder& run);

  const RunReader& reader() const { return reader_; }
  CheckpointKeeper& checkpoints() { return checkpoints_; }

  /// The folder stays as it is until there is something new to write, so a resume that takes no
  /// step loses nothing. Then the later lines of both logs and the summary are dropped.
  void resume(Resumption resumption);

  void log(const Progress& progress);
  void log_variables(const std::string& line) { logs_.value().add_variables(line); }
  void log_evaluation(const std::string& line);
  /// `numbered` is how many checkpoints to keep by number, this one among them; or 0.
  void save(const Checkpoint& checkpoint, std::int64_t numbered);
  void save_best(const Checkpoint& checkpoint);
  /// The status matters only while the process lives, so it is not synced and the write may fail.
  void save_status(std::int64_t steps, const std::string& json);
  void save_summary(const RunSummary& summary);

  /// If they are set, they get each new line of the two logs once it has been written.
  std::function<void(const std::string&)> on_metrics, on_evaluation;

 private:
  RunWriter(const Folder& folder, FolderLock lock);
  /// Carries out a resumption that is waiting.
  void begin_writing();
  bool has_advanced(std::int64_t steps) const { return !waiting_ || steps > waiting_->steps; }

  RunReader reader_;
  FolderLock lock_;
  CheckpointKeeper checkpoints_;
  std::optional<RunLogs> logs_;
  std::optional<Resumption> waiting_;
  bool keeps_summary_ = false;
};

}  // namespace troupe
