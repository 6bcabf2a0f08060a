// The entry point for training with actors. This header is free of CAF.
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
  /// It is polled. Once it is true the run saves a checkpoint and ends, with the reason "signal".
  std::function<bool()> interrupted = [] { return false; };
};

/// Accepts the connections of workers.
struct WorkerListener {
  std::unique_ptr<Transport> transport;  ///< It must already be listening.
  std::string worker_config;
  /// Workers started by a launcher. An ending run waits a while to tell each.
  int expected_workers = 0;
  double wait_seconds = 0;  ///< How long a learner with no actors waits for those; 0 is for ever.
};

/// Trains until a stop condition, an interruption or an error, and writes the summary. An
/// environment that never returns cannot be stopped: its thread is then left behind.
RunSummary train(Session session, const TrainingObserver& observer,
                 std::optional<WorkerListener> listener = {});

}  // namespace troupe
