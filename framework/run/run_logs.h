#pragma once

#include <optional>

#include "event_file.h"

namespace troupe {

/// The lines of a log that a run keeps when it goes on from a checkpoint.
struct KeptLog {
  /// Keeps everything up to the last line not past `until_steps`, so a bad line loses no others.
  KeptLog(const Folder& folder, const char* name, std::int64_t until_steps);

  std::string lines;
  std::int64_t steps = 0;  ///< `steps` and `seconds` are those of the last kept line.
  double seconds = 0;
};

/// Writes a run's logs, and their copy for TensorBoard. Lines that
/// cannot be written, as on a full disk, wait for the next try.
class RunLogs {
 public:
  /// Drops the lines past `steps`, and a half-written one.
  RunLogs(Folder folder, const std::string& config, std::int64_t steps);

  void add_metrics(const std::string& line) { add(metrics_, line, ""); }
  void add_variables(const std::string& line) { add(variables_, line, ""); }
  void add_evaluation(const std::string& line);
  /// Returns once all lines are on the disk, or throws `Error`.
  void sync();

 private:
  struct Log {
    const char* name;
    std::optional<File> file;
    std::string unwritten;
  };

  void add(Log& log, const std::string& line, const char* prefix);
  void flush(Log& log);

  Folder folder_;
  Log metrics_, evaluations_, variables_;
  std::optional<EventFile> events_;  ///< Unset after a failed write. A resume makes it anew.
};

}  // namespace troupe
