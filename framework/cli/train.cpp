// The commands train and resume.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include "idle_settings.h"
#include "join.h"
#include "opening.h"
#include "progress_display.h"
#include "several_learners.h"
#include "signals.h"
#include "training.h"

namespace troupe::cli {
namespace {

std::string resume_command(const std::string& folder, const ClusterArguments& cluster,
                           int learners) {
  std::string command = "troupe resume " + shell_word(folder);
  if (learners > 1) command += fmt::format(" --learners {}", learners);
  if (cluster.address) command += " --listen " + shell_word(*cluster.address);
  if (cluster.certificates) command += " --certs " + shell_word(*cluster.certificates);
  return command;
}

int run_session(Session session, std::optional<WorkerListener> listener,
                const ClusterArguments& cluster, LearnerGroup::Parting& parting) {
  const Folder opened = session.folder->reader().folder();
  std::string folder = opened.path();
  if (session.finished) {
    print_result(folder + "\n");
    return 0;
  }
  handle_signals();
  const ExperimentPtr experiment = session.experiment;
  if (experiment->group) lead_learners(session);
  for (const EnvSetup* env : experiment->all_envs()) explain_crashes(*env);
  Progress start = session.learner->progress();
  start.seconds = session.seconds_before;
  print_notice(
      fmt::format("{} {} on {} in {}: {} parameters on {}, {}",
                  start.steps > 0 ? fmt::format("from step {}, resuming", with_commas(start.steps))
                                  : "training",
                  experiment->agent_type, experiment->env_of(session.learner->state().task).id,
                  folder, with_commas(experiment->model.layout.parameters()), session.device,
                  kind_of(*experiment).describe_source(*experiment)));

  if (experiment->group)
    print_notice(fmt::format("each of the {} learners has as many", experiment->group->size()));
  for (const std::string& line : describe_images(experiment->model.env)) print_notice(line);

  ProgressDisplay display(experiment->stop, start);
  const RunSummary summary =
      troupe::train(std::move(session),
                    {[&](const Progress& progress) { display.update(progress); },
                     [&](const std::string& text) { display.notice(text); },
                     [] { return received_signal() != 0; }},
                    std::move(listener));
  parting = {summary.stop_reason};
  display.finish(summary.progress);
  if (std::error_code gone; !std::filesystem::equivalent(folder, opened.location(), gone))
    folder = opened.location();  // it has been moved meanwhile
  if (summary.stop_reason == "error") throw Error(summary.error);
  if (const auto& time = summary.progress.time) {
    print_notice(fmt::format("the bottleneck is {}; for more steps a second, try {}",
                             TimeSplit::kNames.at(time->bottleneck), time->advice));
  }
  if (summary.stop_reason == "signal") {
    print_notice("interrupted and saved; go on with: " +
                 resume_command(folder, cluster, summary.learners));
    return 128 + (received_signal() != 0 ? received_signal() : SIGTERM);  // or another learner's
  }
  if (cluster.address && summary.progress.workers.empty())
    print_notice("warning: no worker joined");
  warn_of_what_never_happened(*experiment, summary.progress, print_notice);
  print_notice(fmt::format("{}; try: troupe eval {}{}",
                           summary.stop_reason == "learning_rate"
                               ? "the learning rate has reached 0"
                               : "reached stop." + summary.stop_reason,
                           shell_word(folder), experiment->self_play ? " --opponent random" : ""));
  // A run that is over does not keep its machine for a terminal that has been stopped.
  if (!give_up_on_console() || isatty(STDOUT_FILENO) == 0) print_result(folder + "\n");
  return 0;
}

/// Runs a learner above rank 0, which speaks only of its own troubles.
void follow(const Experiment& experiment, const Job& job, std::optional<WorkerListener> listener,
            LearnerGroup::Parting& parting) {
  const Notice notice = [rank = job.ranks().rank](const std::string& text) {
    print_notice(fmt::format("learner {}: {}", rank, text));
  };
  Session session = follow_rank_zero(experiment, job.neighbours(), notice);
  handle_signals();
  for (const EnvSetup* env : session.experiment->all_envs()) explain_crashes(*env);
  const RunSummary summary = troupe::train(
      std::move(session), {.notice = notice, .interrupted = [] { return received_signal() != 0; }},
      std::move(listener));
  if (summary.stop_reason == "error") throw Error(summary.error);
  parting = {summary.stop_reason};
}

/// Learns, or under a launcher perhaps joins a rank that does.
int take_part(const Opening& opening, const TrainArguments& arguments, const Catalog& catalog,
              const Job& job, LearnerGroup::Parting& parting) {
  const Experiment& experiment = *opening.experiment;
  const ClusterArguments& cluster = arguments.cluster;
  const int ranks = job.ranks().size;
  if (ranks > job.learners() && !cluster.address) {
    if (job.learners() > 1) {
      throw ConfigError(
          fmt::format("only {} of the {} ranks learn; add --listen, to make the others workers",
                      job.learners(), ranks));
    }
    print_notice(fmt::format(
        "without --listen or --learners, each of the {} ranks trains a run of its own", ranks));
  }
  if (!job.learns() && cluster.address) return join_own_job(cluster, experiment, catalog, job);
  if (job.group()) require_same_config(experiment);
  std::optional<WorkerListener> listener = start_listening(cluster, experiment, job);
  if (!listener) require_actors(experiment);
  if (!job.group() || job.ranks().rank == 0) {
    Session session = opening.open(listener && ranks > job.learners());
    return run_session(std::move(session), std::move(listener), cluster, parting);
  }
  follow(experiment, job, std::move(listener), parting);
  return 0;
}

/// However one of several learners ends, it tells the others, and rank 0 reports it.
int take_part(const std::function<Opening(const ReadingContext&)>& read,
              const TrainArguments& arguments, const Catalog& catalog) {
  survive_failed_writes();
  const Job job(arguments.learners, [] { return received_signal() != 0; });
  LearnerGroup::Parting parting{"steps"};
  try {
    const int status = take_part(read({.notice = print_notice, .group = job.group()}), arguments,
                                 catalog, job, parting);
    if (job.group()) job.group()->leave(parting);
    return status;
  } catch (const std::exception& error) {
    if (!job.group()) throw;
    if (!job.group()->leave({"error", error.what()}) || job.ranks().rank == 0) throw;
    return 0;
  }
}

}  // namespace

int train(const TrainArguments& arguments, const Catalog& catalog) {
  if (arguments.out && arguments.out->empty()) throw ConfigError("--out is empty");
  NewRun run{arguments.out, Path(arguments.config).stem(), arguments.resume_if_exists};
  if (arguments.from) run.from = {*arguments.from, arguments.weights};
  const auto read = [&](const ReadingContext& context) {
    return read_new_run(with_settings(load_config(arguments.config), arguments.overrides.all()),
                        run, catalog, context);
  };
  return take_part(read, arguments, catalog);
}

int resume(const std::string& run, const TrainArguments& arguments, const Catalog& catalog) {
  const auto read = [&](const ReadingContext& context) {
    return read_stored_run(run, arguments.overrides.all(), arguments.allowed, catalog, context);
  };
  return take_part(read, arguments, catalog);
}

}  // namespace troupe::cli
