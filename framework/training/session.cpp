#include "session.h"

#include <fmt/core.h>

#include <algorithm>
#include "frozen_policies.h"
#include "idle_settings.h"
#include "memory_estimate.h"
#include "placement.h"
#include "roles.h"
#include "several_learners.h"
#include "text.h"

namespace troupe {
namespace {

/// Says which variables --from could not take, and which of the source's it leaves behind.
void tell_what_fits(const Layout& layout, const NamedTensors& weights, const std::string& from,
                    const Notice& notice) {
  std::vector<std::string> taken, fresh, left;
  for (const Variable& variable : layout.variables()) {
    if (variable.trainable)
      (has_variable(weights, variable) ? taken : fresh).push_back(variable.name);
  }
  for (const auto& [name, tensor] : weights) {
    const bool is_slot =
        name.find('/') != std::string::npos && weights.contains(name.substr(0, name.rfind('/')));
    const auto lies_in = [&own = name](const char* scope) { return own.starts_with(scope); };
    if (!is_slot &&
        std::ranges::none_of(
            std::array{"state/", "optimizer/", "policies/", NormalizedColumn::kScope}, lies_in) &&
        std::ranges::count(taken, name) == 0)
      left.push_back(name);
  }
  if (taken.empty())
    throw ConfigError(fmt::format(
        "the checkpoint of {} does not fit this config: it has none of its variables, such as {}",
        from, fresh.at(0)));
  if (!fresh.empty())
    notice(
        fmt::format("warning: {} lacks some variables in their shape, so the layers that they feed "
                    "have to learn again. These start anew: {}",
                    from, join(fresh)));
  if (!left.empty())
    notice(fmt::format("these variables of {} are left behind: {}", from, join(left)));
}

}  // namespace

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
    // These change which variables there are, and not what the others mean.
    require_same_network(source.config, *experiment, from->name(),
                         {"network.hidden", "network.memory", "network.memory_units",
                          "network.shared", "env.max_entities"});
    tell_what_fits(experiment->model.layout, weights, from->name(), notice);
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
