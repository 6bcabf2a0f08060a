#pragma once

#include <set>

#include "run_set.h"

namespace troupe {

enum class Axis : std::uint8_t { steps, seconds };

/// The mean and range of the runs at `x`. A run that finished earlier counts with its last value.
struct CurvePoint {
  double x, mean, low, high;
  int runs;
};
using Curve = std::vector<CurvePoint>;

/// The keys of metrics.jsonl; those of evaluations, with their prefix; and "throughput", which is
/// the steps a second between one point and the next.
std::set<std::string> metrics_of(const RunGroup& group);

/// The mean of a group's runs, and their range. Empty if none has the metric.
Curve curve_of(const RunGroup& group, const std::string& metric, Axis axis);

}  // namespace troupe
