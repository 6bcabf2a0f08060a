#include "curves.h"

#include <algorithm>
#include <cmath>

#include "run_folder.h"

namespace troupe {
namespace {

constexpr const char* kThroughput = "throughput";
/// Every line has it, so its points tell when each step was reached.
constexpr const char* kEveryLine = "updates";

using Points = std::vector<Track::Point>;

Points points_in(const LogTail& log, std::string_view key) {
  const auto found = log.tracks().find(key);
  return found == log.tracks().end() ? Points() : found->second.points();
}

Points points_of(const ViewedRun& run, const std::string& metric) {
  if (run.metrics.tracks().contains(metric)) return points_in(run.metrics, metric);
  if (metric.starts_with(kEvaluationPrefix)) {
    return points_in(run.evaluations, metric.substr(std::string_view(kEvaluationPrefix).size()));
  }
  Points rates;
  Track::Point before;
  for (const Track::Point& point :
       metric == kThroughput ? points_in(run.metrics, kEveryLine) : Points()) {
    if (point.seconds < before.seconds + 1e-6) continue;
    rates.push_back({point.steps, point.seconds,
                     (point.steps - before.steps) / (point.seconds - before.seconds)});
    before = point;
  }
  return rates;
}

using Line = std::vector<std::pair<double, double>>;

/// Unset beyond its ends.
std::optional<double> height_at(const Line& line, double x) {
  const auto right = std::ranges::lower_bound(line, x, {}, &Line::value_type::first);
  if (right != line.end() && right->first == x) return right->second;
  if (right == line.begin() || right == line.end()) return std::nullopt;
  const auto left = right - 1;
  return std::lerp(left->second, right->second, (x - left->first) / (right->first - left->first));
}

}  // namespace

std::set<std::string> metrics_of(const RunGroup& group) {
  std::set<std::string> names;
  for (const ViewedRun* run : group.runs) {
    for (const auto& [key, track] : run->metrics.tracks()) names.insert(key);
    for (const auto& [key, track] : run->evaluations.tracks())
      names.insert(kEvaluationPrefix + key);
  }
  if (names.contains(kEveryLine)) names.insert(kThroughput);
  return names;
}

Curve curve_of(const RunGroup& group, const std::string& metric, Axis axis) {
  std::vector<Line> lines;
  std::vector<bool> finished;
  for (const ViewedRun* run : group.runs) {
    Line line;
    for (const Track::Point& point : points_of(*run, metric)) {
      const double x = axis == Axis::steps ? point.steps : point.seconds;
      if (line.empty() || x > line.back().first) line.emplace_back(x, point.value);
    }
    if (line.empty()) continue;
    lines.push_back(std::move(line));
    finished.push_back(run->has_finished());
  }
  if (lines.empty()) return {};

  Curve curve;
  const Line& longest =
      *std::ranges::max_element(lines, {}, [](const Line& line) { return line.back().first; });
  for (const auto& [x, height] : longest) {
    CurvePoint& point = curve.emplace_back(CurvePoint{x, 0, height, height, 0});
    for (std::size_t i = 0; i < lines.size(); ++i) {
      // The best seeds often end first, and the mean would seem to fall without them.
      const std::optional<double> y =
          height_at(lines[i], finished[i] ? std::min(x, lines[i].back().first) : x);
      if (!y) continue;
      point = {x, point.mean + *y, std::min(point.low, *y), std::max(point.high, *y),
               point.runs + 1};
    }
    point.mean /= point.runs;
  }
  return curve;
}

}  // namespace troupe
