#include "session.h"

#include <fmt/core.h>

#include "frozen_policies.h"
#include "idle_settings.h"
#include "memory_estimate.h"
#include "placement.h"
#include "roles.h"
#include "several_learners.h"

namespace troupe {
Session Session::prepare(const ExperimentPtr& experiment, const Notice& notice) {
  require_memory(*experiment);
  kind_of(*experiment).prepare(*experiment);
  return {experiment, place_learner(*experiment, notice)};
}

void Session::make_learner(const LearnerStart& start, const Path& origin) {
  std::unique_ptr<Device> opened = open_for_learner(*experiment, device);
  try {
    learner = std::make_unique<Learner>(experiment, std::move(opened), start);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    if (start.resume == nullptr && start.weights == nullptr) throw;
    throw ConfigError(fmt::format("the checkpoint of {} does not fit this config: {}",
                                  origin.string(), error.what()));
  }
}

void require_actors(const Experiment& experiment) {
  if (experiment.actors.count > 0) return;
  throw ConfigError(
      experiment.source +
      ": actors.count is 0, so nobody would play; raise it, or take workers with --listen");
}

Session start_run(const ExperimentPtr& experiment, const std::function<Path()>& folder,
                  const std::optional<WeightsChoice>& from, const Notice& notice) {
  Session session = Session::prepare(experiment, notice);
  warn_of_idle_settings(*experiment, notice);
  const NamedTensors frozen = frozen_weights(*experiment, notice);
  std::optional<Provenance::Source> origin;
  if (from) {
    const RunReader run(from->run);
    const Checkpoint source = find_weights(run, from->weights, notice);
    const NamedTensors weights = weights_by_player(*experiment, source, from->name());
    require_same_network(source.config, *experiment, from->name());
    warn_of_changed_code(source, *experiment, notice);
    require_one_task(*experiment, source.tensors, from->run, notice);
    session.make_learner({.weights = &weights, .frozen = frozen}, from->run);
    origin = {run.folder().location(), from->weights, source.steps};
  } else {
    session.make_learner({.frozen = frozen}, {});
  }
  // Without this checkpoint, an early resume would start from random weights.
  std::optional<Checkpoint> first;
  if (from || !frozen.empty()) first = {session.learner->checkpoint(), experiment->resolved};
  const Path path = folder();
  session.folder = std::make_unique<RunWriter>(
      RunWriter::create(path, experiment->resolved, Provenance::of(*experiment, path, origin),
                        first ? &*first : nullptr));
  return session;
}

}  // namespace troupe
