// Sets a run up, new or resumed. Whatever can be refused is refused before the folder changes.
#pragma once

#include <memory>
#include <optional>

#include "learner.h"
#include "run_folder.h"

namespace troupe {

/// A run that is ready to train.
struct Session {
  ExperimentPtr experiment;
  std::string device;
  std::unique_ptr<Learner> learner;
  std::unique_ptr<RunWriter> folder;
  double seconds_before = 0;         ///< Spent on this run by earlier processes.
  std::int64_t evaluated_steps = 0;  ///< Of its last evaluation.
};

/// `folder` is asked for once nothing else can be refused. `from` is a run whose last weights to
/// start with.
Session start_run(const ExperimentPtr& experiment, const std::function<Path()>& folder,
                  const std::optional<Path>& from, const Notice& notice);

/// Goes on from the newest whole checkpoint, or from the start. Throws `ConfigError` if the
/// experiment differs from the checkpoint's in a way that it cannot bear.
Session resume_run(const ExperimentPtr& experiment, const Path& folder, const Notice& notice);

}  // namespace troupe
