#include "session.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "direction.h"
#include "placement.h"
#include "spelling.h"
#include "trained_run.h"

namespace troupe {
namespace {

Session without_folder(const ExperimentPtr& experiment, const Notice& notice) {
  experiment->require_memory();
  experiment->require_data();
  if (!experiment->data) experiment->model.env.prepare();
  return {experiment, place_learner(*experiment, notice)};
}

void make_learner(Session& session, const LearnerStart& start, const Path& origin) {
  try {
    session.learner = std::make_unique<Learner>(session.experiment,
                                                session.experiment->open(session.device), start);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    if (start.resume == nullptr && start.weights == nullptr) throw;
    throw ConfigError(fmt::format("the checkpoint of {} does not fit this config: {}",
                                  origin.string(), error.what()));
  }
}

void restore_replay(Session& session, const Checkpoint& checkpoint,
                    const std::vector<std::string>& changed, const Notice& notice) {
  ReplayBuffer* replay = session.learner->replay();
  if (replay == nullptr) return;
  const auto state = checkpoint.tensors.find(Learner::kReplayState);
  if (state == checkpoint.tensors.end()) throw Error("the checkpoint has no state for replay");
  if (const auto loss = session.folder->replay().load(state->second.bytes, *replay)) {
    notice(
        fmt::format("warning: {}; replay goes on with the {} steps after that, and warms up again "
                    "if they are too few",
                    *loss, replay->size()));
  }
  if (const auto key = first_within(
          changed, {"env.options", "env.wrappers", "env.reward_clip", "env.action_repeat"})) {
    notice(
        fmt::format("warning: replay still holds steps from before {} changed; to drop them, "
                    "delete checkpoints/replay",
                    *key));
  }
}

void require_bearable(const Experiment& experiment, const std::vector<std::string>& changed,
                      bool has_checkpoint) {
  auto key = first_within(changed, {"agent.type"});
  // The id of a simulator is only its address.
  if (!key && !experiment.model.env.fixed_batch) key = first_within(changed, {"env.id"});
  if (!key && has_checkpoint) {
    std::vector<std::string> fixed = experiment.weight_keys();
    fixed.insert(fixed.end(),
                 {"seed", "normalize", "optimizer.type", "optimizer.form", "optimizer.centered"});
    key = first_within(changed, fixed);
  }
  if (key)
    throw ConfigError(*key + " cannot change when a run is resumed; train a new run instead");
}

void require_same_past_tasks(const Experiment& experiment, const Checkpoint& checkpoint) {
  const auto begun = [&](const std::string& config) {
    Json tasks = parse_json(config).value("next_tasks", Json::array());
    while (std::ssize(tasks) >= tasks_begun_in(checkpoint.tensors)) tasks.erase(tasks.size() - 1);
    return tasks.dump();
  };
  if (differences(begun(checkpoint.config), begun(experiment.resolved)).empty()) return;
  throw ConfigError(
      "next_tasks cannot change in the tasks that have begun; only later ones can be changed or "
      "added");
}

bool is_rate_that_ends_at_zero(const std::string& key, const Schedule& schedule) {
  return key.ends_with("learning_rate") && schedule.to == 0 &&
         schedule.curve != Schedule::Curve::cyclic;
}

void warn_of_idle_settings(const Experiment& experiment, const Notice& notice) {
  if (!experiment.stop.steps) return;
  const auto warn_if_late = [&](const std::string& key, std::int64_t step) {
    if (step >= experiment.stop.steps)
      notice(fmt::format("warning: the run stops before {}, {}", key, step));
  };
  if (experiment.averaging) warn_if_late("swa.start_step", experiment.averaging->start_step);
  if (!experiment.next_tasks.empty())
    warn_if_late("the start_step of its last task", experiment.next_tasks.back().start_step);
  for (const auto& [key, schedule] : experiment.schedules) {
    if (!is_rate_that_ends_at_zero(key, schedule) || experiment.stop.steps <= schedule.steps)
      continue;
    notice(fmt::format("warning: {0} is 0 from step {1} on; set {0}.steps to null to stretch it",
                       key, schedule.steps));
  }
}

void require_one_task(const Experiment& experiment, const Checkpoint& source, const Path& from,
                      const Notice& notice) {
  if (experiment.model.directed() == nullptr) return;
  const std::string advice = "to go on with another task, add it to next_tasks in troupe resume";
  if (tasks_begun_in(source.tensors) > 1) {
    throw ConfigError(
        fmt::format("--from cannot take the several tasks of {}; {}", from.string(), advice));
  }
  notice("warning: --from takes the weights, but neither chooses nor freezes a path; " + advice);
}

void explain_schedules(const Experiment& experiment, const std::vector<std::string>& changed,
                       std::int64_t steps, const Notice& notice) {
  for (const auto& [key, schedule] : experiment.schedules) {
    if (schedule.curve == Schedule::Curve::cyclic || schedule.steps == schedule.start) continue;
    if (first_within(changed, {key})) {
      notice(fmt::format("{} now goes on from {:.6g}, and reaches {} at step {}", key,
                         schedule.at(steps), schedule.to, schedule.steps));
    } else if (first_within(changed, {"stop"}) && experiment.stop.steps != schedule.steps) {
      const bool learning_ends = is_rate_that_ends_at_zero(key, schedule) &&
                                 experiment.stop.steps.value_or(INT64_MAX) > schedule.steps;
      notice(fmt::format(
          "{3}{0} reaches {1} at step {2} and then stays there{4}; set {0}.steps to stretch it",
          key, schedule.to, schedule.steps, learning_ends ? "warning: " : "",
          learning_ends ? ", so nothing is learned after that" : ""));
    }
  }
}

}  // namespace

Session start_run(const ExperimentPtr& experiment, const std::function<Path()>& folder,
                  const std::optional<Path>& from, const Notice& notice) {
  Session session = without_folder(experiment, notice);
  warn_of_idle_settings(*experiment, notice);
  std::optional<Checkpoint> first;
  if (from) {
    const std::optional<Checkpoint> source = RunReader(*from).newest_checkpoint(notice);
    if (!source) throw ConfigError(from->string() + " has no checkpoint to start from");
    require_same_network(source->config, *experiment, *from);
    require_one_task(*experiment, *source, *from, notice);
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
  Session session = without_folder(experiment, notice);
  session.folder = std::make_unique<RunWriter>(RunWriter::open(folder));
  const RunReader& run = session.folder->reader();
  const std::optional<Checkpoint> checkpoint = run.newest_checkpoint(notice);
  const std::vector<std::string> changed = differences(
      checkpoint ? checkpoint->config : run.config().json().dump(), experiment->resolved);
  require_bearable(*experiment, changed, checkpoint.has_value());

  if (checkpoint) {
    require_same_past_tasks(*experiment, *checkpoint);
    auto reshaped = first_within(changed, {"actors.count", "actors.envs_each", "env.options",
                                           "env.wrappers", "env.isolated"});
    // Actors save their task only in a run that has roles.
    if (played_task_in(checkpoint->tensors).has_value() != experiment->has_roles())
      reshaped = "next_tasks";
    make_learner(session, {.resume = &checkpoint->tensors, .new_episodes = reshaped.has_value()},
                 folder);
    restore_replay(session, *checkpoint, changed, notice);
    session.seconds_before = checkpoint->seconds;
    if (!changed.empty()) notice("changed since the checkpoint: " + join(changed));
    if (reshaped) notice(*reshaped + " changed, so every environment starts a new episode");
    explain_schedules(*experiment, changed, checkpoint->steps, notice);
  } else {
    make_learner(session, {}, folder);
    notice("there is no checkpoint, so the run and its metrics start from the beginning");
  }
  const bool out_of_time =
      experiment->stop.seconds && session.seconds_before >= *experiment->stop.seconds;
  if (const auto met = out_of_time ? "seconds" : session.learner->met_stop()) {
    const std::string or_lift =
        experiment->stop.count() > 1 ? fmt::format(" or add --set stop.{}=null", *met) : "";
    notice(fmt::format("the run has already met stop.{}; to go on, raise it{}", *met, or_lift));
  }
  const bool scores_compare =
      checkpoint && !first_within(changed, {"env.options", "env.wrappers", "env.time_limit",
                                            "env.action_repeat", "evaluation.episodes"});
  if (const auto retired = scores_compare ? std::nullopt : session.folder->retire_best()) {
    notice("the best score so far no longer compares, so its checkpoint is now " +
           retired->string());
  }
  if (const ReplayBuffer* replay = session.learner->replay())
    session.folder->replay().rewind(replay->log());
  session.evaluated_steps = session.folder->rewind(session.learner->steps(), experiment->resolved);
  return session;
}

}  // namespace troupe
