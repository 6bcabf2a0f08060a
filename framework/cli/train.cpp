// The commands train and resume.
#include <fmt/core.h>

#include <array>
#include <ctime>

#include "commands.h"
#include "progress_display.h"
#include "signals.h"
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

int run_session(Session session) {
  handle_signals();
  const ExperimentPtr experiment = session.experiment;
  const std::string folder = session.folder->reader().path().string();
  Progress start = session.learner->progress();
  start.seconds = session.seconds_before;
  print_notice(fmt::format(
      "{} {} on {} in {}: {} parameters on {}, {}",
      start.steps > 0 ? fmt::format("from step {}, resuming", with_commas(start.steps))
                      : "training",
      experiment->agent_type, experiment->model.env.id, folder,
      with_commas(experiment->model.layout.parameters()), session.device,
      experiment->data
          ? fmt::format("from {} file(s) of recorded steps", experiment->data->find_files().size())
          : fmt::format("{} x {} environments", experiment->actors.count,
                        experiment->actors.envs_each)));

  ProgressDisplay display(experiment->stop, start);
  const RunSummary summary = troupe::train(
      std::move(session), {[&](const Progress& progress) { display.update(progress); },
                           [&](const std::string& text) { display.notice(text); },
                           [] { return received_signal() != 0; }});
  display.finish(summary.progress);
  if (summary.stop_reason == "error") throw Error(summary.error);
  if (const auto& time = summary.progress.time) {
    print_notice(fmt::format("the bottleneck is {}; for more steps a second, try {}",
                             TimeSplit::kNames.at(time->bottleneck), time->advice));
  }
  if (summary.stop_reason == "signal") {
    print_notice(
        fmt::format("interrupted and saved; go on with: troupe resume {}", shell_word(folder)));
    return 128 + received_signal();
  }
  if (summary.progress.updates == 0)
    print_notice("warning: no update was made, so nothing was learned");
  print_notice(
      fmt::format("reached stop.{}; try: troupe eval {}", summary.stop_reason, shell_word(folder)));
  print_result(folder + "\n");
  return 0;
}

}  // namespace

int train(const TrainArguments& arguments, const Catalog& catalog) {
  survive_failed_writes();
  const ExperimentPtr experiment = read_experiment(
      arguments.overrides.applied_to(Config::load(arguments.config)), catalog, {print_notice});
  if (arguments.out && arguments.out->empty()) throw ConfigError("--out is empty");
  if (arguments.resume_if_exists && RunReader::holds_run(arguments.out.value())) {
    return run_session(resume_run(experiment, *arguments.out, print_notice));
  }
  const auto folder = [&] {
    return arguments.out ? Path(*arguments.out) : claim_new_folder(arguments.config);
  };
  return run_session(start_run(experiment, folder, arguments.from, print_notice));
}

int resume(const std::string& run, const Overrides& overrides, const Catalog& catalog) {
  survive_failed_writes();
  const ExperimentPtr experiment =
      read_experiment(overrides.applied_to(RunReader(run).config()), catalog, {print_notice});
  return run_session(resume_run(experiment, run, print_notice));
}

}  // namespace troupe::cli
