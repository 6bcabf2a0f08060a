#include "session.h"

#include <fmt/core.h>

#include <algorithm>

namespace troupe {
namespace {

/// The first of the changed keys that lies in one of the sections.
std::optional<std::string> first_within(const std::vector<std::string>& changed,
                                        std::initializer_list<std::string> sections) {
  for (const std::string& key : changed) {
    for (const std::string& section : sections) {
      if ((key + ".").starts_with(section + ".")) return key;
    }
  }
  return std::nullopt;
}

Session without_folder(const ExperimentPtr& experiment) {
  experiment->require_memory();
  return {experiment, experiment->choose_device()};
}

void make_learner(Session& session, const LearnerStart& start, const Path& origin) {
  try {
    session.learner =
        std::make_unique<Learner>(session.experiment, open_device(session.device), start);
  } catch (const Error& error) {
    if (start.resume == nullptr && start.weights == nullptr) throw;
    throw ConfigError(fmt::format("the checkpoint of {} does not fit this config: {}",
                                  origin.string(), error.what()));
  }
}

void explain_schedules(const Experiment& experiment, const Notice& notice) {
  for (const auto& [key, schedule] : experiment.schedules) {
    if (experiment.stop.steps && *experiment.stop.steps <= schedule.steps) continue;
    notice(
        fmt::format("{0} reaches {1} at step {2} and then stays there; set {0}.steps to stretch it",
                    key, schedule.to, schedule.steps));
  }
}

}  // namespace

Session start_run(const ExperimentPtr& experiment, const std::function<Path()>& folder,
                  const std::optional<Path>& from, const Notice& notice) {
  Session session = without_folder(experiment);
  std::optional<Checkpoint> first;
  if (from) {
    const std::optional<Checkpoint> source = RunReader(*from).newest_checkpoint(notice);
    if (!source) throw ConfigError(from->string() + " has no checkpoint to start from");
    make_learner(session, {.weights = &source->tensors}, *from);
    // Without it, a resume before the first checkpoint would start from random weights.
    first = {session.learner->checkpoint(), experiment->resolved};
  } else {
    make_learner(session, {}, {});
  }
  session.folder = std::make_unique<RunWriter>(
      RunWriter::create(folder(), experiment->resolved, first ? &*first : nullptr));
  return session;
}

Session resume_run(const ExperimentPtr& experiment, const Path& folder, const Notice& notice) {
  Session session = without_folder(experiment);
  session.folder = std::make_unique<RunWriter>(RunWriter::open(folder));
  const std::optional<Checkpoint> checkpoint = session.folder->reader().newest_checkpoint(notice);
  if (!checkpoint) {
    make_learner(session, {}, folder);
    notice("there is no checkpoint, so the run starts from the beginning");
    session.folder->rewind(0, experiment->resolved);
    return session;
  }

  const std::vector<std::string> changed = differences(checkpoint->config, experiment->resolved);
  if (const auto key = first_within(
          changed, {"seed", "env.id", "env.frame_stack", "agent.type", "network", "normalize",
                    "optimizer.type", "optimizer.form", "optimizer.centered"})) {
    throw ConfigError(fmt::format(
        "{} cannot change when a run is resumed; \"troupe train CONFIG --from {}\" starts a new "
        "run from its weights",
        *key, folder.string()));
  }
  const auto reshaped = first_within(changed, {"actors.count", "actors.envs_each", "env.options"});
  make_learner(session, {.resume = &checkpoint->tensors, .new_episodes = reshaped.has_value()},
               folder);
  if (reshaped) notice(*reshaped + " changed, so every environment starts a new episode");
  if (const auto met = session.learner->met_stop()) {
    notice(fmt::format("the run has already met stop.{0}; use --set stop.{0}=... to go on", *met));
  } else {
    explain_schedules(*experiment, notice);
  }
  session.seconds_before = checkpoint->seconds;
  session.folder->rewind(checkpoint->steps, experiment->resolved);
  return session;
}

}  // namespace troupe
