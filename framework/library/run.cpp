#include "troupe/run.h"

#include "builtins.h"
#include "callbacks.h"
#include "cli.h"
#include "idle_settings.h"
#include "opening.h"
#include "training.h"

namespace troupe {
namespace {

RunProgress as_public(const Progress& progress, const StopSettings& stop) {
  RunProgress shown{progress.steps, progress.updates, progress.episodes, progress.seconds};
  if (progress.recent.episodes > 0) shown.mean_return = progress.recent.mean_return;
  const auto towards = [&](double now, double end) {
    shown.share_done = std::max(shown.share_done.value_or(0), std::min(now / end, 1.0));
  };
  if (stop.seconds) towards(progress.seconds, *stop.seconds);
  for (const auto& end : {stop.steps, stop.rate_is_zero}) {
    if (end) towards(static_cast<double>(progress.steps), static_cast<double>(*end));
  }
  return shown;
}

using Reader = std::function<Opening(const Catalog&, const ReadingContext&)>;

RunResult read_and_train(const RunRequest& request, const Reader& read) {
  reserve_standard_streams();
  const Callbacks callbacks;
  return callbacks.around([&] {
    const Notice notice = callbacks.guard(request.on_notice);
    const auto should_stop = callbacks.guard(request.should_stop, true);
    Catalog catalog;
    populate(catalog, request.add);
    const auto [experiment, open] = read(catalog, {notice, should_stop});
    require_actors(*experiment);
    Session session = open(false);
    session.folder->on_metrics = callbacks.guard(request.on_metrics);
    if (request.on_metrics || request.on_evaluation) session.most_unwritten_lines = 4;
    session.folder->on_evaluation = callbacks.guard(request.on_evaluation);
    const Folder folder = session.folder->reader().folder();
    for (const std::string& line : describe_images(experiment->model.env)) notice(line);
    const auto show = [stop = experiment->stop, on_progress = callbacks.guard(request.on_progress)](
                          const Progress& now) { on_progress(as_public(now, stop)); };

    const RunSummary summary = train(std::move(session), {show, notice, should_stop});
    show(summary.progress);
    if (summary.stop_reason == "error") throw Error(summary.error);
    if (summary.stop_reason != "signal")
      warn_of_what_never_happened(*experiment, summary.progress, notice);
    return RunResult{as_public(summary.progress, experiment->stop), summary.stop_reason,
                     folder.location()};
  });
}

}  // namespace

RunResult train(const RunRequest& request) {
  return read_and_train(request, [&](const Catalog& catalog, const ReadingContext& context) {
    const std::size_t first = request.config.find_first_not_of(" \t\r\n");
    const bool is_file = first != std::string::npos && request.config[first] != '{';
    NewRun run{.name = is_file ? Path(request.config).stem() : "",
               .resume_if_exists = request.resume_if_exists};
    if (!request.out.empty()) run.out = request.out;
    if (run.resume_if_exists && !run.out)
      throw ConfigError("resume_if_exists needs a run folder in `out`");
    if (!request.from.empty()) run.from = {request.from, request.weights};
    Config written =
        is_file ? load_config(request.config) : Config::parse(request.config, "the config");
    written.changed_by = "by an argument";
    return read_new_run(with_settings(written, request.settings), run, catalog, context);
  });
}

RunResult resume(const RunRequest& request) {
  if (!request.config.empty() || !request.from.empty())
    throw ConfigError("a resume takes its config and its weights from the run in `out`");
  return read_and_train(request, [&](const Catalog& catalog, const ReadingContext& context) {
    return read_stored_run(request.out, request.settings, request.allow, catalog, context);
  });
}

int run_command_line(int argc, const char* const* argv, const std::function<void(Registry&)>& add) {
  return run_cli(argc, argv, [&](Registry& registry) { populate(registry, add); });
}

}  // namespace troupe
