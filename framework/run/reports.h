// A run's figures as JSON.
#pragma once

#include <optional>
#include <string>

#include "json.h"
#include "statistics.h"

namespace troupe {

/// How a run ended.
struct RunSummary {
  Progress progress;
  std::int64_t parameters = 0;
  std::string device;
  std::string stop_reason;  ///< A "stop" key, "learning_rate", "signal" or "error".
  std::string error;
  std::int64_t restarts = 0;
  int learners = 1;
};

/// Whether a stop reason means that the run has finished, rather than been broken off.
inline bool is_limit(const std::string& stop_reason) {
  return !stop_reason.empty() && stop_reason != "signal" && stop_reason != "error";
}
/// Returns the stop reason in the contents of a summary.json, or an empty string.
std::string stop_reason_in(const Json& summary);

struct ActorStatus {
  const char* state;
  std::int64_t restarts;
};

/// These return JSON text that ends in a newline.
std::string metrics_line(const Progress& progress);
std::string evaluation_line(std::int64_t steps, double seconds, std::optional<std::int64_t> task,
                            const EpisodeSummary& episodes);
std::string summary_json(const RunSummary& summary);
std::string evaluation_json(const EpisodeSummary& summary, const std::deque<Episode>& episodes,
                            std::int64_t far_inputs, const EnvSpec& spec);

/// `own_seconds` is how long this process has trained.
std::string status_json(const Progress& progress, double own_seconds,
                        const std::vector<ActorStatus>& actors);

}  // namespace troupe
