// The way into the actors. This header is free of CAF.
#pragma once

#include <atomic>
#include <functional>

#include "reports.h"
#include "session.h"
#include "transport.h"

namespace troupe {

/// The callbacks run on one thread of the framework, and never after `train` has returned.
struct TrainingObserver {
  std::function<void(const Progress&)> progress = [](const Progress&) {};
  Notice notice = [](const std::string&) {};
  /// Polled. Once it is true the run saves a checkpoint and ends, with the reason "signal".
  std::function<bool()> interrupted = [] { return false; };
};

/// Where workers come in.
struct WorkerListener {
  std::unique_ptr<Transport> transport;  ///< It listens already.
  std::string worker_config;
  int expected_workers =
      0;  ///< Started beside this process. The run's end waits a while to tell each.
  double wait_seconds = 0;  ///< How long it does without those, if it has no actor; 0 is for ever.
};

/// Trains until a stop condition, an interruption or an error, and writes the summary. An
/// environment that never returns cannot be stopped: its thread is then left behind.
RunSummary train(Session session, const TrainingObserver& observer,
                 std::optional<WorkerListener> listener = {});

}  // namespace troupe
