#pragma once

#include "sweep_folder.h"

namespace troupe {

/// The mean without the lowest and the highest quarter, each rounded down to whole values.
double interquartile_mean(std::vector<double> values);
/// The 95% percentile bootstrap interval of that mean. The same values give the same interval.
std::pair<double, double> bootstrap_interval(const std::vector<double>& values);

/// A sweep's trials, best first. One with a failed seed comes after all without, since its
/// remaining seeds would flatter it.
class Ranking {
 public:
  Ranking(const std::vector<Trial>& trials, const Sweep& sweep);

  /// Null if no seed of any trial has a score.
  const Trial* best() const { return rows_.front().mean ? rows_.front().trial : nullptr; }
  std::string table() const;
  /// No cell is one that a spreadsheet would take for a formula.
  std::string csv() const;

 private:
  struct Row {
    const Trial* trial;
    std::optional<double> mean;
    std::optional<std::pair<double, double>> interval;
  };

  std::vector<std::int64_t> seeds_;
  std::string score_;
  std::vector<Row> rows_;
};

}  // namespace troupe
