// What a resume may change, and what it does about each change.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "log_line.h"
#include "roles.h"
#include "session.h"
#include "special_options.h"
#include "text.h"

namespace troupe {
namespace {

using Keys = std::vector<std::string>;

/// Returns the keys that differ from a stored config. A new location of code is not a change.
Keys changes_since(const Json& before, const Experiment& experiment) {
  Keys changed = differences(before, parse_json(experiment.resolved), experiment.declarations);
  std::erase_if(changed, [&](const std::string& key) {
    return experiment.change_rules.has(key, change::kOnlyLocation);
  });
  return changed;
}

/// Drops the keys whose defaults follow the machine, which a requeued job may have changed.
Keys chosen_changes(Keys changed, const Json& before, const Experiment& experiment) {
  Keys by_machine;
  const auto stored = [&](const char* key) { return to_number(value_at(before, key)).value_or(0); };
  if (stored("actors.count") * stored("actors.envs_each") ==
      experiment.actors.count * experiment.actors.envs_each)
    by_machine = {"actors.count", "actors.envs_each"};
  std::erase_if(changed, [&](const std::string& key) {
    return first_within({key}, by_machine) ||
           experiment.change_rules.has(key, change::kFollowsMachine);
  });
  return changed;
}

void require_resumable(const Experiment& experiment, const Keys& changed, bool has_checkpoint) {
  const ChangeRules& rules = experiment.change_rules;
  auto key = rules.first_with(change::kRefused, changed);
  if (!key && has_checkpoint) {
    key = rules.first_with(
        change::kRefusedAfterCheckpoint,
        chosen_first(changed, parse_json(experiment.resolved), experiment.declarations));
  }
  if (key)
    throw ConfigError(*key + " cannot change when a run is resumed; train a new run instead");
  if (const auto first_value = rules.first_with(change::kOnlyFirstValue, changed);
      first_value && has_checkpoint) {
    throw ConfigError(*first_value +
                      " is only the first value of something that the run has learned since, so a "
                      "resume cannot change it");
  }
}

/// The writer works in order, so a line after the one at which a checkpoint fell due shows that it
/// was written.
bool logs_show_a_checkpoint(const RunReader& run, const Json& config) {
  const auto period = [&](const char* key) {
    const double value = to_number(value_at(config, key)).value_or(0);
    return value > 0 ? value : INFINITY;
  };
  const double steps = period("checkpoint.every_steps");
  // The period starts when the learner does, which is a moment after the run's clock.
  const double seconds = period("checkpoint.every_seconds") + 1;
  int lines_past = 0;
  read_log_lines(run.folder().read(kMetricsFile).value_or(""), [&](const LogLine& line) {
    if (static_cast<double>(line.steps) >= steps || line.seconds >= seconds) ++lines_past;
  });
  return lines_past > 1;
}

/// Starting over drops the logs. That is right only for a run that was killed before it first
/// saved. One of release 0.1 has no mark of that, so its summary and its logs must tell.
void require_never_saved(const RunReader& run, const Json& config, const Json& summary) {
  const std::string reason = stop_reason_in(summary);
  const bool ended_well =
      !reason.empty() && reason != "error" && summary.value("steps", Json()) > 0;
  if (!run.folder().has(kSavedMark) && !ended_well && !logs_show_a_checkpoint(run, config)) return;
  throw ConfigError(fmt::format(
      "{} has lost its last checkpoint, and starting over would erase its logs; put the checkpoint "
      "back, or train into another folder{}",
      run.path().string(),
      run.folder().has(checkpoint_file("best")) ? ", perhaps with --from and --weights best" : ""));
}

void explain_schedules(const Experiment& experiment, const Keys& changed, std::int64_t steps,
                       const Notice& notice) {
  for (const auto& [key, schedule] : experiment.schedules) {
    if (schedule.curve == Schedule::Curve::cyclic || schedule.steps == schedule.start) continue;
    if (first_within(changed, {key})) {
      notice(fmt::format("{} now goes on from {:.6g}, and reaches {} at step {}", key,
                         schedule.at(steps), schedule.to, schedule.steps));
    } else if (first_within(changed, {"stop"}) &&
               experiment.stop.steps.value_or(INT64_MAX) > schedule.steps) {
      const bool ends =
          key == "optimizer.learning_rate" && experiment.stop.rate_is_zero == schedule.steps;
      notice(fmt::format("{0} reaches {1} at step {2} and {3}; set {0}.steps to stretch it", key,
                         schedule.to, schedule.steps,
                         ends ? "the run ends there" : "then stays there"));
    }
  }
}

/// Returns the stop limit that the run has already reached, if any.
std::optional<std::string> met_limit(const Session& session, const Json& before,
                                     const Json& summary) {
  const StopSettings& stop = session.experiment->stop;
  if (stop.seconds && session.seconds_before >= *stop.seconds) return "seconds";
  const Json now = parse_json(session.experiment->resolved);
  if (stop_reason_in(summary) == "epochs" && stop.epochs &&
      summary.value("steps", Json()) == session.learner->steps() &&
      stop.epochs <= to_number(value_at(before, "stop.epochs")) &&
      value_at(before, "data.files") == value_at(now, "data.files"))
    return "epochs";
  return session.learner->met_stop();
}

std::string how_to_go_on(const StopSettings& stop, const std::string& met) {
  if (met == "learning_rate") {
    return "the run's learning rate has fallen to 0; to go on, raise optimizer.learning_rate.steps";
  }
  return fmt::format("the run has already met stop.{}; to go on, raise it{}", met,
                     stop.count() > 1 ? fmt::format(" or add --set stop.{}=null", met) : "");
}

/// Takes up the best checkpoint's score, unless it is damaged or no longer compares.
void take_up_best(Session& session, RunWriter::Resumption& resumption, const Notice& notice) {
  const RunReader& run = session.folder->reader();
  CheckpointKeeper& checkpoints = session.folder->checkpoints();
  const Experiment& experiment = *session.experiment;
  std::optional<Checkpoint> best;
  try {
    best = run.checkpoint("best");
  } catch (const DamagedCheckpoint& error) {
    notice(fmt::format("warning: {}; it is set aside, and a new best is sought", error.what()));
    resumption.damaged.emplace_back("best");
  }
  if (!best || !best->score) return;
  const Json before = run.config_in(*best);
  const Keys changed = changes_since(before, experiment);
  const bool same_scoring =
      (value_at(before, "evaluation.every_steps") > 0) == experiment.evaluation.is_on() &&
      std::ranges::count(changed, "evaluation.env") == 0;
  if (same_scoring && changed_code(best->code, experiment).empty() &&
      !experiment.change_rules.first_with(change::kRetiresBest, changed)) {
    session.best = {best->steps, *best->score, played_task_in(best->tensors)};
    checkpoints.best_task = session.best->task.value_or(0);
    return;
  }
  resumption.retires_best = true;
  notice("the best score so far no longer compares, so its checkpoint becomes " +
         (run.path() / checkpoint_file(checkpoints.retired_name("best"))).string());
}

/// The length at which the evaluations from these steps on were cut, if any was.
std::optional<std::int64_t> last_cut_length(const KeptLog& evaluations, std::int64_t since) {
  std::optional<std::int64_t> length;
  read_log_lines(evaluations.lines, [&](const LogLine& line) {
    for (const auto& [key, value] : line.values) {
      if (line.steps >= since && key == "cut_length") length = static_cast<std::int64_t>(value);
    }
  });
  return length;
}

}  // namespace

Session resume_run(const ExperimentPtr& experiment, const Path& folder, const Notice& notice,
                   bool has_workers) {
  Session session = Session::prepare(experiment, notice);
  session.folder = std::make_unique<RunWriter>(RunWriter::open(folder));
  const RunReader& run = session.folder->reader();
  RunWriter::Resumption resumption{.config = experiment->resolved};
  const std::optional<Checkpoint> checkpoint = run.newest_checkpoint([&](const std::string& text) {
    notice(text);
    resumption.damaged.emplace_back("last");
  });
  const Json before = checkpoint ? run.config_in(*checkpoint) : run.config().json();
  const Json summary = object_in_file(run.folder(), kSummaryFile);
  const Keys changed = changes_since(before, *experiment);
  if (checkpoint &&
      value_at(before, "self_play.pool_size").is_null() == experiment->self_play.has_value())
    throw ConfigError(
        "self_play cannot be switched on or off in a resume; start a new run with --from");
  require_resumable(*experiment, changed, checkpoint.has_value());

  std::optional<std::string> reshaped;
  if (checkpoint) {
    const ChangeRules& rules = experiment->change_rules;
    const std::optional<std::string> other_task = rules.first_with(change::kOtherReturns, changed);
    if (other_task && other_task->starts_with("env.") && tasks_begun_in(checkpoint->tensors) > 1) {
      throw ConfigError(*other_task +
                        " belongs to task 0, which is over; add a task to next_tasks instead");
    }
    reshaped = other_task ? other_task : rules.first_with(change::kNewEpisodes, changed);
    if (const auto key = check_resumed_roles(*experiment, before, checkpoint->tensors))
      reshaped = key;
    session.make_learner(
        {.resume = &checkpoint->tensors,
         .new_episodes = reshaped.has_value(),
         .forgets_episodes = other_task.has_value(),
         .forgets_metrics = rules.first_with(change::kForgetsMetrics, changed).has_value()},
        folder);
    session.seconds_before = checkpoint->seconds;
  } else {
    require_never_saved(run, before, summary);
    session.make_learner({}, folder);
    notice("there is no checkpoint, so the run and its metrics start from the beginning");
  }

  resumption.steps = session.learner->steps();
  const KeptLog evaluations(run.folder(), kEvaluationsFile, resumption.steps);
  session.evaluated_steps = evaluations.steps;
  const Keys chosen = chosen_changes(changed, before, *experiment);
  if (const auto met = met_limit(session, before, summary)) {
    const std::string advice = how_to_go_on(experiment->stop, *met);
    if (!chosen.empty())
      throw ConfigError(fmt::format("{} would have no effect, as {}", join(chosen), advice));
    notice(advice);
    resumption.keeps_summary = is_limit(stop_reason_in(summary));
    const bool is_scored =
        !experiment->evaluation.is_on() || session.evaluated_steps >= resumption.steps;
    if (resumption.keeps_summary && is_scored && !has_workers) session.finished = *met;
    if (session.finished) return session;
  }

  if (checkpoint) {
    if (!changed.empty()) notice("changed since the checkpoint: " + join(changed));
    const Json learners = summary.value("learners", Json());
    if (learners.is_number() && learners != experiment->actors.learners.count) {
      notice(fmt::format("it had --learners {}, and goes on with {}", learners.dump(),
                         experiment->actors.learners.count));
    }
    if (reshaped) notice(*reshaped + " changed, so every environment starts a new episode");
    warn_of_changed_code(*checkpoint, *experiment, notice);
    session.learner->updater().restore(
        checkpoint->tensors,
        {std::bind_front(&ReplaySegments::load, &session.folder->checkpoints().replay),
         experiment->change_rules.first_with(change::kEmptiesReplay, changed), notice});
    explain_schedules(*experiment, changed, checkpoint->steps, notice);
  }
  take_up_best(session, resumption, notice);
  if (session.best) session.cut_length = last_cut_length(evaluations, session.best->steps);
  resumption.provenance = Provenance::of(*experiment, run.folder().location(),
                                         run.provenance() ? run.provenance()->from : std::nullopt);
  if (const std::optional<RecordLog> records = session.learner->updater().replay_log())
    resumption.replay = {records->begin(), records->end()};
  resumption.may_finish = chosen.empty() && !is_limit(stop_reason_in(summary));
  session.folder->resume(std::move(resumption));
  return session;
}

}  // namespace troupe
