#pragma once

#include <string>

#include "console.h"
#include "experiment.h"
#include "statistics.h"

namespace troupe::cli {

/// Formats a number as in "1,234,567".
std::string with_commas(std::int64_t number);
/// Formats a return with two decimals, unless it is too small or too large for that.
std::string format_return(double value);

/// Shows the progress of training.
class ProgressDisplay {
 public:
  /// `start` is where this process takes the run up.
  ProgressDisplay(const StopSettings& stop, const Progress& start);

  void update(const Progress& progress);
  /// Prints a notice without garbling the line.
  void notice(const std::string& text);
  /// Prints the final figures, which stay on the screen.
  void finish(const Progress& progress);

 private:
  std::string describe(const Progress& progress, bool ongoing) const;

  StopSettings stop_;
  std::int64_t first_steps_;
  double first_seconds_;
  StatusLine line_;
};

}  // namespace troupe::cli
