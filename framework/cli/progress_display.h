#pragma once

#include <string>

#include "experiment.h"
#include "statistics.h"

namespace troupe::cli {

/// Such as "1,234,567".
std::string with_commas(std::int64_t number);

/// Shows progress on standard error: in place on a terminal, else a plain line every few seconds.
class ProgressDisplay {
 public:
  /// `start` is where this process takes the run up.
  ProgressDisplay(const StopSettings& stop, const Progress& start);

  void update(const Progress& progress);
  /// Prints a notice without garbling the line.
  void notice(const std::string& text);
  /// Leaves the last figures standing.
  void finish(const Progress& progress);

 private:
  std::string describe(const Progress& progress, bool ongoing) const;
  void print(std::string line);

  StopSettings stop_;
  std::int64_t first_steps_;
  double first_seconds_;
  bool terminal_;
  double next_seconds_;
};

}  // namespace troupe::cli
