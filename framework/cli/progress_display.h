#pragma once

#include <string>

#include "console.h"
#include "experiment.h"
#include "statistics.h"

namespace troupe::cli {

/// Such as "1,234,567".
std::string with_commas(std::int64_t number);
/// With two decimals, unless those would hide it or it is very large.
std::string format_return(double value);

/// Shows the progress of training.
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

  StopSettings stop_;
  std::int64_t first_steps_;
  double first_seconds_;
  StatusLine line_;
};

}  // namespace troupe::cli
