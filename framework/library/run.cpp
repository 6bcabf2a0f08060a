#include "troupe/run.h"

#include <mutex>

#include "builtin_agents.h"
#include "builtin_envs.h"
#include "cli.h"
#include "config_changes.h"
#include "modules.h"
#include "read_experiment.h"
#include "stored_config.h"
#include "training.h"

namespace troupe {
namespace {

void populate(Registry& registry, const std::function<void(Registry&)>& add) {
  add_builtin_agents(registry);
  add_builtin_envs(registry, find_entry_point);
  if (add) add(registry);
}

RunProgress as_public(const Progress& progress) {
  RunProgress shown{progress.steps, progress.updates, progress.episodes, progress.seconds};
  if (progress.recent.episodes > 0) shown.mean_return = progress.recent.mean_return;
  return shown;
}

/// Keeps the promises that `RunRequest` makes of its callbacks. A stuck actor may outlive the run,
/// and hold on to this.
class Callbacks {
 public:
  explicit Callbacks(const RunRequest& request) : request_(&request) {}

  void progress(const Progress& progress) { call(&RunRequest::on_progress, as_public(progress)); }
  void notice(const std::string& text) { call(&RunRequest::on_notice, text); }
  bool should_stop() {
    const std::lock_guard lock(mutex_);
    return call(&RunRequest::should_stop) || failure_;
  }

  /// Gives the exception of a callback, if there was one.
  std::exception_ptr close() {
    const std::lock_guard lock(mutex_);
    request_ = nullptr;
    return failure_;
  }

 private:
  template <class Result, class... Arguments>
  Result call(std::function<Result(const Arguments&...)> RunRequest::*callback,
              const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    try {
      if (request_ != nullptr && !failure_ && request_->*callback) {
        return (request_->*callback)(arguments...);
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
    return Result();
  }

  std::recursive_mutex mutex_;
  const RunRequest* request_;
  std::exception_ptr failure_;
};

Session open_session(const RunRequest& request, const TrainingObserver& observer) {
  const Notice& notice = observer.notice;
  if (request.out.empty()) throw ConfigError("the request names no run folder in `out`");
  Catalog catalog;
  populate(catalog, request.add);
  const std::size_t first = request.config.find_first_not_of(" \t\r\n");
  const Config written = first == std::string::npos || request.config[first] == '{'
                             ? Config::parse(request.config, "the config")
                             : load_config(request.config);
  Config config = written;
  for (const std::string& setting : request.settings) config.set(setting);
  config = with_stretched_schedules(written, config);
  const bool resumes = request.resume_if_exists && RunReader::holds_run(request.out);
  if (resumes) config = with_defaults_of_run(config, RunReader(request.out).config().json());
  const ReadingContext context{notice, observer.interrupted};
  const ExperimentPtr experiment = read_experiment(
      config, catalog, resumes ? with_module_folders_of(RunReader(request.out), context) : context);
  require_actors(*experiment);
  if (resumes) return resume_run(experiment, request.out, notice);
  return start_run(
      experiment, [&] { return Path(request.out); }, {}, notice);
}

}  // namespace

RunResult train(const RunRequest& request) {
  reserve_standard_streams();
  const auto callbacks = std::make_shared<Callbacks>(request);
  const TrainingObserver observer{[callbacks](const Progress& now) { callbacks->progress(now); },
                                  [callbacks](const std::string& text) { callbacks->notice(text); },
                                  [callbacks] { return callbacks->should_stop(); }};
  RunSummary summary;
  try {
    summary = train(open_session(request, observer), observer);
  } catch (...) {
    if (const std::exception_ptr failure = callbacks->close()) std::rethrow_exception(failure);
    throw;
  }
  callbacks->progress(summary.progress);
  if (const std::exception_ptr failure = callbacks->close()) std::rethrow_exception(failure);
  if (summary.stop_reason == "error") throw Error(summary.error);
  return {as_public(summary.progress), summary.stop_reason};
}

int run_command_line(int argc, const char* const* argv, const std::function<void(Registry&)>& add) {
  return run_cli(argc, argv, [&](Registry& registry) { populate(registry, add); });
}

}  // namespace troupe
