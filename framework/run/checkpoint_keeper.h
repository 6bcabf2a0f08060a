#pragma once

#include "replay_segments.h"
#include "run_folder.h"

namespace troupe {

/// Writes the folder "checkpoints" of a run. A crash at any instant leaves a whole checkpoint.
class CheckpointKeeper {
 public:
  explicit CheckpointKeeper(const Folder& run)
      : replay(run, Path(kCheckpointsFolder) / "replay"), run_(run) {}

  /// The last checkpoint becomes the previous one.
  void save_last(const Checkpoint& checkpoint);
  /// Keeps it under the number of its step, with no more than `count` such in all.
  void save_numbered(const Checkpoint& checkpoint, std::int64_t count);
  /// An earlier best is replaced, unless it is of another task; then it is retired.
  void save_best(const Checkpoint& checkpoint);

  /// The name that a retired best would get: "best-1", or the next that is free.
  std::string retired_name() const;
  void retire_best();
  /// Renames a damaged checkpoint, so that it neither gets replaced nor replaces a whole one.
  void set_aside(const std::string& name);

  ReplaySegments replay;
  /// The task of the best checkpoint, if that has a score.
  std::optional<std::int64_t> best_task;

 private:
  void save(const std::string& name, const Checkpoint& checkpoint);

  Folder run_;
};

}  // namespace troupe
