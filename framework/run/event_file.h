#pragma once

#include "files.h"

namespace troupe {

/// A copy of a run's logs for TensorBoard. It can always be rebuilt from the logs.
class EventFile {
 public:
  /// Starts a file with the config, in the place of the run's earlier ones. Wall times are given as
  /// if the run had trained without a break, for `seconds` until now.
  EventFile(const Folder& folder, const std::string& config, double seconds);

  /// Adds a scalar for each number in each line of a log, with `prefix` before its key, and the
  /// line's histograms.
  void add(std::string_view lines, const std::string& prefix = "");

 private:
  File file_;
  double start_time_;
};

}  // namespace troupe
