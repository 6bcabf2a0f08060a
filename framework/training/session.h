// Sets a run up, new or resumed. Whatever can be refused is refused before the folder changes.
#pragma once

#include <memory>
#include <optional>

#include "learner_loop.h"
#include "run_writer.h"
#include "trained_run.h"

namespace troupe {

/// A run that is ready to train.
struct Session {
  /// Checks what the machine must offer, and chooses the device. It has no learner or folder yet.
  static Session prepare(const ExperimentPtr& experiment, const Notice& notice);
  /// `origin` names the checkpoint's run, for messages.
  void make_learner(const LearnerStart& start, const Path& origin);

  ExperimentPtr experiment;
  std::string device;
  std::unique_ptr<Learner> learner;
  std::unique_ptr<RunWriter> folder;
  double seconds_before = 0;         ///< The time that earlier processes spent on this run.
  std::int64_t evaluated_steps = 0;  ///< The step of the run's last evaluation.
  std::optional<BestScore> best;
  std::optional<std::int64_t> cut_length;  ///< The length at which evaluations were cut.
  /// The learner waits rather than get further ahead of the logs, and of whoever follows them.
  int most_unwritten_lines = kMostUnwrittenLines;
  /// The stop reason, if the run has already ended. It must then not be trained.
  std::optional<std::string> finished;
};

/// Throws `ConfigError` if the experiment has no actors. Call it for a run without workers.
void require_actors(const Experiment& experiment);

/// `folder` is called only after all checks have passed. `from` names the weights to start with.
Session start_run(const ExperimentPtr& experiment, const std::function<Path()>& folder,
                  const std::optional<WeightsChoice>& from, const Notice& notice);

/// Goes on from the newest whole checkpoint, or from the start if there has been none. Throws
/// `ConfigError` if the experiment differs from the checkpoint's in a way that a resume forbids, or
/// if it differs and no step is left to take.
Session resume_run(const ExperimentPtr& experiment, const Path& folder, const Notice& notice,
                   bool has_workers);

}  // namespace troupe
