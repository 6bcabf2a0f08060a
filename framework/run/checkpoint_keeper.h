#pragma once

#include "replay_segments.h"
#include "run_folder.h"

namespace troupe {

/// Writes the folder "checkpoints" of a run. A crash at any instant leaves a whole checkpoint.
class CheckpointKeeper {
 public:
  CheckpointKeeper(const Folder& run, CodeDigests its_code)
      : replay(run, Path(kCheckpointsFolder) / "replay"), code(std::move(its_code)), run_(run) {}

  /// Saves "last", and keeps the old one as the previous checkpoint. If `numbered` is above 0, the
  /// new one is also kept under its step number, among at most `numbered` such checkpoints.
  void save_last(const Checkpoint& checkpoint, std::int64_t numbered = 0);
  /// Replaces the earlier best checkpoint, or retires that one if it is of another task.
  void save_best(const Checkpoint& checkpoint);

  /// The name that a checkpoint gets when it is retired: the first free one, such as "best-1".
  std::string retired_name(const std::string& name) const;
  void retire_best();
  /// Renames a damaged checkpoint, so that it neither gets replaced nor replaces a whole one.
  void set_aside(const std::string& name);

  ReplaySegments replay;
  CodeDigests code;  ///< Goes into each checkpoint.
  /// The task of the best checkpoint, if that has a score.
  std::optional<std::int64_t> best_task;

 private:
  void save(const std::string& name, const Checkpoint& checkpoint);
  void save_numbered(const Checkpoint& checkpoint, std::int64_t count);
  void retire(const std::string& name);

  Folder run_;
};

}  // namespace troupe
