// The config's "evaluation" section.
#pragma once

#include "env_section.h"
#include "model.h"

namespace troupe {

struct EvaluationSettings {
  /// `env_options` is the section that `trained` was read from.
  static EvaluationSettings read(const Options& options, const Options& env_options,
                                 const EnvSetup& trained, const Catalog& catalog,
                                 const ReadingContext& context, const char* usual_metric);

  bool is_on() const { return every_steps > 0; }
  /// Refuses a metric that the run would never report. `learning` names the agent's metrics, and
  /// `played` has the environment of each task.
  void require_metric(const Options& options, const std::vector<std::string>& learning,
                      const std::vector<const EnvSetup*>& played) const;

  std::int64_t every_steps = 0;
  std::int64_t episodes = 0;
  std::optional<EnvSetup> env;  ///< If set, it replaces the training environment.
  /// The key that ranks checkpoints: one of the evaluations or, without those, one of the metrics.
  std::string metric;
  bool lower_is_better = false;
  /// Whether training's episodes show how long an episode without a time limit may take.
  bool bound_follows_training = true;
  /// Whether a plug-in's environment that training has only once in its process must not get a
  /// second instance there.
  bool isolates_lone_env = true;
};

}  // namespace troupe
