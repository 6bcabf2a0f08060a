// For a program that links Troupe::troupe and trains from its own `main`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "troupe/registry.h"

namespace troupe {

struct RunProgress {
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::int64_t episodes = 0;
  double seconds = 0;
  std::optional<double> mean_return;  ///< Over the last 100 episodes; unset until one has ended.
  std::optional<double> share_done;   ///< From 0 to 1, if stop.steps or stop.seconds is set.
};

/// The callbacks run one at a time, on any thread, and never after `train` has returned. An
/// exception in one stops the run as `should_stop` does, and `train` then throws it.
struct RunRequest {
  std::string config;                 ///< A file, or the JSON itself if it starts with "{".
  std::vector<std::string> settings;  ///< Each as for --set, such as "agent.gamma=0.9".
  std::string out;                    ///< The run folder; by default a new one under runs/.
  bool resume_if_exists = false;

  /// Adds the program's own environments, agents and ops to the built-in ones.
  std::function<void(Registry&)> add;
  /// It is called about twenty times a second, and at the end.
  std::function<void(const RunProgress&)> on_progress;
  /// Receives what the command would print as a notice or a warning.
  std::function<void(const std::string&)> on_notice;
  /// It is polled. Once it returns true the run saves a checkpoint and ends, with the reason
  /// "signal". If that happens before the first simulator has connected, `train` throws.
  std::function<bool()> should_stop;
  /// These get each line of metrics.jsonl and of evaluations.jsonl, once it has been written.
  /// Training goes on meanwhile, but only for a few more lines.
  std::function<void(const std::string&)> on_metrics, on_evaluation;

  std::string from;                ///< If set, the run whose weights to start with.
  std::string weights = "last";    ///< Which of those, as for --weights.
  std::vector<std::string> allow;  ///< For `resume`, each as for --allow.
};

struct RunResult {
  RunProgress progress;
  std::string stop_reason;  ///< The "stop" key that was met, "learning_rate" or "signal".
  std::string folder;
};

/// Trains as `troupe train` does, but prints nothing and leaves signals alone. Throws `ConfigError`
/// for a wrong request, and `Error` if the run fails.
RunResult train(const RunRequest& request);
/// Goes on with the run in `out`, as `troupe resume` does. `config` and `from` must be empty.
RunResult resume(const RunRequest& request);

/// Runs the whole `troupe` command, with whatever `add` registers, and returns the exit status.
int run_command_line(int argc, const char* const* argv,
                     const std::function<void(Registry&)>& add = {});

}  // namespace troupe
