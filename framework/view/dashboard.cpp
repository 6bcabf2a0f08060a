#include "dashboard.h"

#include <fmt/core.h>

#include <algorithm>

#include "curves.h"
#include "web_files.h"

namespace troupe {
namespace {

constexpr std::size_t kMostGroupsShown = 8;

Page json_page(std::string text) { return {"application/json", std::move(text)}; }

/// The newest numbers, from whichever file has them.
Json figures_of(const ViewedRun& run) {
  Json figures = Json::object();
  for (const auto& [key, track] : run.metrics.tracks()) {
    figures[key] = track.last().value;
    if (track.last().steps < figures.value("steps", 0.0)) continue;
    figures["steps"] = track.last().steps;
    figures["seconds"] = track.last().seconds;
  }
  for (const Json* source : {&run.status, &run.summary}) {
    for (auto member = source->begin(); member != source->end(); ++member) {
      if (member->is_number()) figures[member.key()] = *member;
    }
  }
  return figures;
}

Json describe_run(const ViewedRun& run) {
  Json json{{"id", run.id}, {"name", run.name}, {"state", run.state}, {"figures", figures_of(run)}};
  json["problem"] = run.problem.empty() ? run.summary.value("error", Json()) : Json(run.problem);
  for (const char* key : {"env.id", "agent.type", "stop.steps"}) {
    if (run.config.contains(key)) json[key] = Json::parse(run.config.at(key));
  }
  return json;
}

Json overview_of(const RunSet& runs) {
  Json groups = Json::array();
  for (const RunGroup& group : runs.groups()) {
    Json& json = groups.emplace_back(
        Json{{"id", group.id()}, {"name", group.name}, {"detail", group.detail}});
    for (const ViewedRun* run : group.runs) json["runs"].push_back(describe_run(*run));
    Json& settings = json["settings"] = Json::array();
    const auto& config = group.runs.front()->config;
    for (const std::string& key : runs.differing_keys()) {
      settings.push_back(config.contains(key) ? Json(config.at(key)) : Json());
    }
  }
  return {
      {"revision", runs.revision()}, {"groups", groups}, {"differing_keys", runs.differing_keys()}};
}

Json details_of(const ViewedRun& run) {
  return {{"actors", run.status.value("actors", Json::array())},
          {"workers", run.status.value("workers", Json::array())},
          {"pool", run.status.value("pool", Json::array())},
          {"advice", run.summary.value("advice", Json())},
          {"config", run.config}};
}

/// {group: {metric: [[x, mean, low, high, runs], ...]}}, written directly since it can be large.
std::string curves_text(const RunSet& runs, Axis axis, std::string_view ids) {
  const auto end_with = [](std::string& text, const char* bracket) {
    if (text.ends_with(',')) text.pop_back();
    text += bracket;
  };
  std::string text = "{";
  std::size_t shown = 0;
  for (const RunGroup& group : runs.groups()) {
    const bool wanted =
        fmt::format(",{},", ids).find(fmt::format(",{},", group.id())) != std::string::npos;
    if (!wanted || ++shown > kMostGroupsShown) continue;
    text += fmt::format("\"{}\":{{", group.id());
    for (const std::string& metric : metrics_of(group)) {
      if (metric.starts_with("time/")) continue;  // shown as they stand
      text += json_text(metric) + ":[";
      for (const auto& [x, mean, low, high, count] : curve_of(group, metric, axis)) {
        text += count == 1
                    ? fmt::format("[{:.10g},{:.5g}],", x, mean)
                    : fmt::format("[{:.10g},{:.5g},{:.5g},{:.5g},{}],", x, mean, low, high, count);
      }
      end_with(text, "],");
    }
    end_with(text, "},");
  }
  end_with(text, "}");
  return text;
}

std::optional<Page> web_page(std::string_view name) {
  static const std::map<std::string_view, const char*> types{
      {"html", "text/html; charset=utf-8"},
      {"css", "text/css; charset=utf-8"},
      {"js", "text/javascript; charset=utf-8"},
      {"svg", "image/svg+xml"}};
  if (!web_files().contains(name)) return std::nullopt;
  return Page{types.at(name.substr(name.rfind('.') + 1)), std::string(web_files().at(name))};
}

}  // namespace

std::optional<Page> Dashboard::page_at(std::string_view path) {
  const auto enter = [&](std::string_view start) {
    const bool starts = path.starts_with(start);
    if (starts) path.remove_prefix(start.size());
    return starts;
  };
  if (!enter("/api/"))
    return enter("/") ? web_page(path.empty() ? "index.html" : path) : std::nullopt;

  // However often it is asked, it looks at the disk only so often.
  if (std::chrono::steady_clock::now() - refreshed_ > std::chrono::milliseconds(500)) {
    runs_.refresh();
    refreshed_ = std::chrono::steady_clock::now();
  }
  if (path == "runs") return json_page(json_text(overview_of(runs_)));
  if (enter("curves/steps/")) return json_page(curves_text(runs_, Axis::steps, path));
  if (enter("curves/seconds/")) return json_page(curves_text(runs_, Axis::seconds, path));
  for (const ViewedRun& run : runs_.runs()) {
    if (path == fmt::format("run/{}", run.id)) return json_page(json_text(details_of(run)));
  }
  return std::nullopt;
}

}  // namespace troupe
