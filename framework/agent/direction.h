#pragma once

#include <map>

#include "delivery.h"
#include "experiment.h"

namespace troupe {

/// The learner's account of roles: which task the run is in, and what the agent's director says.
class Direction {
 public:
  explicit Direction(const Experiment& experiment);

  /// The one that actors are asked to play.
  std::int64_t task() const { return task_; }
  /// That of the last rollout that was heard.
  std::int64_t played_task() const { return played_task_; }

  void assign(Delivery& delivery);
  /// Only for a delivery of the present task.
  void hear(const Delivery& delivery);
  void dismiss(int actor);
  /// For a resume, which no worker outlasts.
  void dismiss_from(int first_actor);

  bool is_next_task_due(std::int64_t steps) const;
  /// Starts again the variables that the director does not keep.
  void begin_next_task(VariableStore& store);

  NamedValues metrics() const { return director_ ? director_->metrics() : NamedValues(); }
  std::string picture() const { return director_ ? director_->picture() : ""; }

  void save(NamedTensors& checkpoint) const;
  /// Throws `Error` if the checkpoint does not fit.
  void load(const NamedTensors& checkpoint);

 private:
  /// How long an actor's environments have played their variant.
  struct Stint {
    Variant variant;
    std::int64_t steps = 0;
  };

  const Experiment* experiment_;
  std::unique_ptr<Director> director_;
  std::int64_t task_ = 0, played_task_ = 0;
  std::vector<Variant> finished_;  ///< The best of each task that has ended.
  std::map<int, Stint> stints_;
};

/// The last task that a checkpoint's weights were trained on. Unset for a run without roles.
std::optional<std::int64_t> played_task_in(const NamedTensors& checkpoint);
std::int64_t tasks_begun_in(const NamedTensors& checkpoint);
/// In which those weights play a task, by default that one. Throws `ConfigError` for a later one.
Role role_in(const NamedTensors& checkpoint, std::optional<std::int64_t> task = {});

}  // namespace troupe
