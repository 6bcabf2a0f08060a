// A run's figures as JSON.
#pragma once

#include <optional>
#include <string>

#include "statistics.h"

namespace troupe {

/// How a run ended.
struct RunSummary {
  Progress progress;
  std::int64_t parameters = 0;
  std::string device;
  std::string stop_reason;  ///< A "stop" key, "signal" or "error".
  std::string error;
  std::int64_t restarts = 0;
};

/// Each ends in a newline.
std::string metrics_line(const Progress& progress);
std::string evaluation_line(std::int64_t steps, double seconds, const EpisodeSummary& episodes);
std::string summary_json(const RunSummary& summary);
std::string evaluation_json(const EpisodeSummary& episodes);

/// The "steps" of a line of metrics; unset if it is not one.
std::optional<std::int64_t> steps_of_line(std::string_view line);

}  // namespace troupe
