// The commands train and resume.
#include <fmt/core.h>
#include <unistd.h>

#include "idle_settings.h"
#include "join.h"
#include "opening.h"
#include "progress_display.h"
#include "signals.h"
#include "training.h"

namespace troupe::cli {
namespace {

std::string resume_command(const std::string& folder, const ClusterArguments& cluster) {
  std::string command = "troupe resume " + shell_word(folder);
  if (cluster.address) command += " --listen " + shell_word(*cluster.address);
  if (cluster.certificates) command += " --certs " + shell_word(*cluster.certificates);
  return command;
}

int run_session(Session session, std::optional<WorkerListener> listener,
                const ClusterArguments& cluster) {
  const Folder opened = session.folder->reader().folder();
  std::string folder = opened.path();
  if (session.finished) {
    print_result(folder + "\n");
    return 0;
  }
  handle_signals();
  const ExperimentPtr experiment = session.experiment;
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

  for (const std::string& line : describe_images(experiment->model.env)) print_notice(line);

  ProgressDisplay display(experiment->stop, start);
  const RunSummary summary =
      troupe::train(std::move(session),
                    {[&](const Progress& progress) { display.update(progress); },
                     [&](const std::string& text) { display.notice(text); },
                     [] { return received_signal() != 0; }},
                    std::move(listener));
  display.finish(summary.progress);
  if (std::error_code gone; !std::filesystem::equivalent(folder, opened.location(), gone))
    folder = opened.location();  // it has been moved meanwhile
  if (summary.stop_reason == "error") throw Error(summary.error);
  if (const auto& time = summary.progress.time) {
    print_notice(fmt::format("the bottleneck is {}; for more steps a second, try {}",
                             TimeSplit::kNames.at(time->bottleneck), time->advice));
  }
  if (summary.stop_reason == "signal") {
    print_notice("interrupted and saved; go on with: " + resume_command(folder, cluster));
    return 128 + received_signal();
  }
  if (cluster.address && summary.progress.workers.empty())
    print_notice("warning: no worker joined");
  warn_of_what_never_happened(*experiment, summary.progress, print_notice);
  print_notice(fmt::format("{}; try: troupe eval {}",
                           summary.stop_reason == "learning_rate"
                               ? "the learning rate has reached 0"
                               : "reached stop." + summary.stop_reason,
                           shell_word(folder)));
  // A run that is over does not keep its machine for a terminal that has been stopped.
  if (!give_up_on_console() || isatty(STDOUT_FILENO) == 0) print_result(folder + "\n");
  return 0;
}

/// Learns, or under a launcher perhaps joins the rank that does.
int take_part(const Opening& opening, const TrainArguments& arguments, const Catalog& catalog) {
  const ExperimentPtr& experiment = opening.experiment;
  const Ranks ranks = Ranks::find();
  if (ranks.size > 1 && !arguments.cluster.address) {
    print_notice(
        fmt::format("without --listen, each of the {} ranks trains a run of its own", ranks.size));
  }
  if (ranks.rank > 0 && arguments.cluster.address)
    return join_rank_zero(arguments.cluster, *experiment, catalog, ranks);
  std::optional<WorkerListener> listener = start_listening(arguments.cluster, *experiment, ranks);
  if (!listener) require_actors(*experiment);
  return run_session(opening.open(), std::move(listener), arguments.cluster);
}

}  // namespace

int train(const TrainArguments& arguments, const Catalog& catalog) {
  if (arguments.out && arguments.out->empty()) throw ConfigError("--out is empty");
  survive_failed_writes();
  NewRun run{arguments.out, Path(arguments.config).stem(), arguments.resume_if_exists};
  if (arguments.from) run.from = {*arguments.from, arguments.weights};
  const Config config = with_settings(load_config(arguments.config), arguments.overrides.all());
  return take_part(read_new_run(config, run, catalog, {print_notice}), arguments, catalog);
}

int resume(const std::string& run, const TrainArguments& arguments, const Catalog& catalog) {
  survive_failed_writes();
  return take_part(
      read_stored_run(run, arguments.overrides.all(), arguments.allowed, catalog, {print_notice}),
      arguments, catalog);
}

}  // namespace troupe::cli
