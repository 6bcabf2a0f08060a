// The commands train and resume.
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "join.h"
#include "progress_display.h"
#include "read_experiment.h"
#include "signals.h"
#include "stored_config.h"
#include "training.h"

namespace troupe::cli {
namespace {

/// Such as runs/cartpole_a3c-20260131-154500. Making the folder claims the name.
Path claim_new_folder(const Path& config) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  const std::string base = fmt::format("runs/{}-{}", config.stem().string(), stamp.data());
  for (int attempt = 1;; ++attempt) {
    Path folder = attempt == 1 ? base : fmt::format("{}-{}", base, attempt);
    std::error_code error;
    if (std::filesystem::create_directories(folder, error)) return folder;
    if (error && error != std::errc::file_exists) {
      throw Error(fmt::format("cannot create {}: {}", folder.string(), error.message()));
    }
  }
}

std::string resume_command(const std::string& folder, const ClusterArguments& cluster) {
  std::string command = "troupe resume " + shell_word(folder);
  if (cluster.address) command += " --listen " + shell_word(*cluster.address);
  if (cluster.certificates) command += " --certs " + shell_word(*cluster.certificates);
  return command;
}

void warn_of_absent_metrics(const Experiment& experiment, const EpisodeSummary& recent) {
  if (recent.episodes == 0 || experiment.tasks() > 1) return;
  for (const std::string name : value_at(parse_json(experiment.resolved), "env.metrics")) {
    if (!recent.find("env/" + name))
      print_notice(fmt::format(
          "warning: env.metrics has {}, which none of the last episodes had in its info", name));
  }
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
  if (std::ranges::any_of(experiment->all_envs(),
                          [](auto* env) { return env->isolate != nullptr; }))
    explain_crashes();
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
  warn_of_absent_metrics(*experiment, summary.progress.recent);
  if (summary.progress.updates == 0)
    print_notice("warning: no update was made, so nothing was learned");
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
int take_part(const Config& config, const ReadingContext& context, const TrainArguments& arguments,
              const Catalog& catalog,
              const std::function<Session(const ExperimentPtr&)>& open_session) {
  survive_failed_writes();
  const ExperimentPtr experiment = read_experiment(config, catalog, context);
  const Ranks ranks = Ranks::find();
  if (ranks.size > 1 && !arguments.cluster.address) {
    print_notice(
        fmt::format("without --listen, each of the {} ranks trains a run of its own", ranks.size));
  }
  if (ranks.rank > 0 && arguments.cluster.address)
    return join_rank_zero(arguments.cluster, *experiment, catalog, ranks);
  std::optional<WorkerListener> listener = start_listening(arguments.cluster, *experiment, ranks);
  if (!listener) require_actors(*experiment);
  return run_session(open_session(experiment), std::move(listener), arguments.cluster);
}

}  // namespace

int train(const TrainArguments& arguments, const Catalog& catalog) {
  if (arguments.out && arguments.out->empty()) throw ConfigError("--out is empty");
  Config config = arguments.overrides.applied_to(load_config(arguments.config));
  const auto resumes = [&] {
    return arguments.resume_if_exists && RunReader::holds_run(arguments.out.value());
  };
  ReadingContext context{print_notice};
  if (resumes()) {
    const RunReader run{Path(arguments.out.value())};
    context = with_module_folders_of(run, context);
    config = with_defaults_of_run(config, run.config().json());
  }
  if (arguments.from && resumes()) {
    config = with_defaults_of_weights(config, RunReader(Path(*arguments.out)).config().json());
  } else if (arguments.from) {
    const Checkpoint source =
        find_weights(RunReader(Path(*arguments.from)), arguments.weights, [](const auto&) {});
    config = with_defaults_of_weights(config, with_later_keys(parse_json(source.config)));
  }
  return take_part(config, context, arguments, catalog, [&](const ExperimentPtr& experiment) {
    if (resumes()) return resume_run(experiment, *arguments.out, print_notice);
    const auto folder = [&] {
      return arguments.out ? Path(*arguments.out) : claim_new_folder(arguments.config);
    };
    std::optional<WeightsChoice> from;
    if (arguments.from) from = {*arguments.from, arguments.weights};
    return start_run(experiment, folder, from, print_notice);
  });
}

int resume(const std::string& run, const TrainArguments& arguments, const Catalog& catalog) {
  const RunReader reader{Path(run)};
  const Config config = arguments.overrides.applied_to(reader.config());
  return take_part(
      config, context_for(reader, arguments.allowed, {print_notice}), arguments, catalog,
      [&](const ExperimentPtr& experiment) { return resume_run(experiment, run, print_notice); });
}

}  // namespace troupe::cli
