#include "troupe/stored_run.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "batch_policy.h"
#include "builtins.h"
#include "callbacks.h"
#include "exporting.h"
#include "run_logs.h"
#include "scoring.h"
#include "svg_plot.h"

namespace troupe {
namespace {

/// Loads the weights, and calls `use(run, notice)` with them.
template <class Use>
auto with_weights(const std::string& folder, const WeightsRequest& request, bool plays,
                  const Callbacks& callbacks, Use use) {
  reserve_standard_streams();
  return callbacks.around([&] {
    Catalog catalog;
    populate(catalog, request.add);
    const Notice notice = callbacks.guard(request.on_notice);
    const PolicyChoice choice{
        {folder, request.weights}, request.task, {}, request.settings, request.allow};
    return use(TrainedRun::load(choice, catalog, {.notice = notice, .plays = plays}), notice);
  });
}

void export_files(const std::string& folder, const WeightsRequest& request,
                  const ExportFiles& files) {
  with_weights(folder, request, false, {}, [&](const TrainedRun& run, const Notice& notice) {
    write_exports(run.for_player(request.player), files, notice);
    return true;
  });
}

/// A line that a crash has damaged is left out.
std::vector<std::string> lines_of_log(const std::string& folder, const char* name) {
  std::istringstream log(KeptLog(RunReader(Path(folder)).folder(), name, INT64_MAX).lines);
  std::vector<std::string> lines;
  for (std::string line; std::getline(log, line);) {
    if (Json::accept(line)) lines.push_back(line);
  }
  return lines;
}

}  // namespace

StoredRun::StoredRun(std::string folder) : folder_(std::move(folder)) {
  [[maybe_unused]] const RunReader reader{Path(folder_)};
}

std::string StoredRun::config() const {
  return json_text(RunReader(Path(folder_)).config().json());
}

std::string StoredRun::summary() const {
  return json_text(object_in_file(RunReader(Path(folder_)).folder(), kSummaryFile));
}

std::vector<std::string> StoredRun::metrics() const { return lines_of_log(folder_, kMetricsFile); }
std::vector<std::string> StoredRun::evaluations() const {
  return lines_of_log(folder_, kEvaluationsFile);
}

std::string StoredRun::plot(const std::string& metric) const {
  return plot_svg(RunSet({Path(folder_)}), metric, Axis::steps);
}

std::string StoredRun::evaluate(const EvaluationRequest& request) const {
  if (request.episodes < 1 || request.episodes > kMostEpisodes)
    throw ConfigError("episodes must be from 1 to " + std::to_string(kMostEpisodes));
  if (request.player) throw ConfigError("an evaluation scores every player, so it takes no player");
  const Callbacks callbacks;
  const auto after_step = [show = callbacks.guard(request.on_progress),
                           check = callbacks.checker()](const Evaluation& evaluation) {
    show(std::ssize(evaluation.episodes()));
    check();
  };
  return with_weights(
      folder_, request, true, callbacks, [&](const TrainedRun& run, const Notice& notice) {
        Scoring scoring{request.episodes, request.seed, request.sample, notice, after_step};
        if (request.opponent) {
          Catalog catalog;
          populate(catalog, request.add);
          scoring.rivals = {
              find_rival(*request.opponent, run, request.sample, request.allow, catalog, notice)};
        }
        return score_run(run, scoring).json;
      });
}

void StoredRun::export_onnx(const std::string& file, const WeightsRequest& request,
                            bool sample) const {
  export_files(folder_, request, {.onnx = file, .sample = sample});
}

void StoredRun::export_policy(const std::string& file, const WeightsRequest& request) const {
  export_files(folder_, request, {.policy = file});
}

std::unique_ptr<TrainedPolicy> StoredRun::policy(const WeightsRequest& request) const {
  return with_weights(folder_, request, false, {}, [&](const TrainedRun& run, const Notice&) {
    return make_policy(run.for_player(request.player));
  });
}

}  // namespace troupe
