// The records of replay, beside the checkpoints; docs/run-folder.md has the format.
#pragma once

#include "files.h"
#include "replay_buffer.h"

namespace troupe {

/// A folder of files that each hold a run of records and are never changed. A checkpoint names the
/// records that it needs, so saving one writes only those that are new.
class ReplaySegments {
 public:
  /// The segments lie in the subfolder `inner`, which is made when it is first needed.
  ReplaySegments(Folder folder, Path inner)
      : folder_(std::move(folder)), inner_(std::move(inner)) {}

  /// Fills the buffer as a checkpoint's `state` had it. If a segment is missing or damaged, it
  /// keeps the records after it, and says what is wrong. Throws `Error` if one cannot be read.
  std::optional<std::string> load(std::span<const std::byte> state, ReplayBuffer& replay) const;
  /// Prepares to resume from a log of the records [begin, end), and drops any later segments.
  void rewind(std::int64_t begin, std::int64_t end);

  /// Call before the checkpoint that goes with the log is written, and `prune` after.
  void append(const RecordLog& log);
  /// Drops what neither that checkpoint nor the one before it needs.
  void prune(const RecordLog& log);

 private:
  /// The number of each segment's first record, in order.
  std::vector<std::int64_t> list() const;
  Path path_of(std::int64_t first) const;

  Folder folder_;
  Path inner_;
  std::int64_t saved_end_ = 0;
  std::int64_t earlier_begin_ = 0;
};

}  // namespace troupe
