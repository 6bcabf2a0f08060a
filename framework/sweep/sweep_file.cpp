#include "sweep_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "config_changes.h"
#include "run_folder.h"
#include "special_options.h"
#include "text.h"

namespace troupe {
namespace {

Config read_base(const Options& root, const Config& file) {
  const Json* given = peek(root, "config");
  if (given != nullptr && given->is_object()) {
    return Config::parse(read_verbatim(root, "config", Json::object(), "").dump(),
                         file.source_of("config"), file.folder_of("config"));
  }
  if (given == nullptr || !given->is_string()) {
    root.refuse("config",
                "must name the experiment that a sweep varies, or be one: a path or an object");
  }
  return load_config(path_from(file.folder_of("config"), root.text("config", "", "")));
}

std::vector<std::int64_t> read_seeds(const Options& root) {
  if (const Json* given = peek(root, "seeds"); given == nullptr || !given->is_array()) {
    std::vector<std::int64_t> seeds(root.integer("seeds", 3, {1, 256}, ""));
    std::iota(seeds.begin(), seeds.end(), 1);
    return seeds;
  }
  std::vector<std::int64_t> seeds = root.integers("seeds", {}, {0}, "");
  if (seeds.empty() || std::set(seeds.begin(), seeds.end()).size() < seeds.size()) {
    root.refuse("seeds", "must be a count, or a list of seeds that all differ");
  }
  return seeds;
}

/// Gives the dotted keys. They may also be nested as in a config, down to a list or a distribution.
void add_axes(const Json& section, const std::string& prefix, Json& axes) {
  for (auto member = section.begin(); member != section.end(); ++member) {
    // A misspelt distribution counts as one, and is then refused.
    if (member->is_object() && !member->empty() &&
        !nearest(member->begin().key(), {"uniform", "log_uniform", "integer"})) {
      add_axes(*member, prefix + member.key() + ".", axes);
    } else {
      axes[prefix + member.key()] = *member;
    }
  }
}

Json read_axes(const Options& root, const char* name) {
  Json axes = Json::object();
  add_axes(read_verbatim(root, name, Json::object(), ""), "", axes);
  for (const auto& [key, values] : axes.items()) {
    if (same_name(key, "seed")) root.refuse(name, "cannot vary seed; list them under \"seeds\"");
    if (key.find('=') != std::string::npos)
      root.refuse(name, "has a key with \"=\" in it: " + excerpt(key));
  }
  return axes;
}

/// Unset if `axis` is not a distribution.
std::optional<Json> draw(const Json& axis, Random random) {
  if (axis.is_array() && !axis.empty()) return axis[random.below(static_cast<int>(axis.size()))];
  if (!axis.is_object() || axis.size() != 1) return std::nullopt;
  const std::string& kind = axis.begin().key();
  const Json& ends = axis.front();
  if (!ends.is_array() || ends.size() != 2) return std::nullopt;
  if (kind != "uniform" && kind != "log_uniform" && kind != "integer") return std::nullopt;
  const double low = to_number(ends[0]).value_or(NAN), high = to_number(ends[1]).value_or(NAN);
  if (low > high || !std::isfinite(high - low) || (kind == "log_uniform" && low <= 0))
    return std::nullopt;
  if (kind == "integer") {
    if (low != std::trunc(low) || high != std::trunc(high) || std::max(-low, high) > 1e15)
      return std::nullopt;
    return static_cast<std::int64_t>(std::floor(random.uniform(low, high + 1)));
  }
  const double value = kind == "uniform" ? random.uniform(low, high)
                                         : std::exp(random.uniform(std::log(low), std::log(high)));
  // Few digits, so that a table shows the very value; but enough to tell a narrow range apart.
  const double narrowness = high > low ? std::max(-low, high) / (high - low) : 1;
  const int digits = std::min(4 + static_cast<int>(std::log10(std::max(narrowness, 1.0))), 17);
  return std::clamp(Json::parse(fmt::format("{:.{}g}", value, digits)).get<double>(), low, high);
}

std::vector<Json> grid_points(const Options& root, const Json& grid) {
  std::vector<Json> points{Json::object()};
  for (const auto& [key, values] : grid.items()) {
    if (!values.is_array() || values.empty()) {
      root.refuse("grid",
                  fmt::format("must give {} a list of values, not {}", key, excerpt(values)));
    }
    if (points.size() * values.size() > Sweep::kMostTrials) {
      root.refuse("grid", fmt::format("is over the limit of {} trials", Sweep::kMostTrials));
    }
    for (const Json& point : std::exchange(points, {})) {
      for (const Json& value : values) points.emplace_back(point)[key] = value;
    }
  }
  return points;
}

/// Every point of the grid with each sample. More samples leave the earlier ones as they were.
std::vector<Json> read_trials(const Options& root) {
  const Json grid = read_axes(root, "grid"), axes = read_axes(root, "random");
  const std::vector<Json> points = grid_points(root, grid);
  const Options search = root.only_if(!axes.empty(), "random names some keys");
  const std::int64_t samples =
      search.integer("samples", axes.empty() ? 1 : 10, {1, Sweep::kMostTrials}, "");
  const Random random(search.integer("seed", 1, {0}, ""));
  if (samples * std::ssize(points) > Sweep::kMostTrials) {
    root.refuse("samples",
                fmt::format("times the grid is over the limit of {} trials", Sweep::kMostTrials));
  }
  std::vector<Json> trials;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    Json drawn = Json::object();
    for (const auto& [key, axis] : axes.items()) {
      if (grid.contains(key)) root.refuse("random", "and grid both vary " + key);
      const std::optional<Json> value = draw(axis, random.fork(sample).fork(drawn.size()));
      if (!value) {
        root.refuse(
            "random",
            fmt::format(
                R"(must give {} a list of values, or {{"uniform": [LOW, HIGH]}}, or the same )"
                "with log_uniform (above 0) or integer; not {}",
                key, excerpt(axis)));
      }
      drawn[key] = *value;
    }
    for (Json trial : points) {
      trial.update(drawn);
      if (std::ranges::count(trials, trial) == 0) trials.push_back(std::move(trial));
    }
  }
  return trials;
}

}  // namespace

Sweep Sweep::read(const Path& file) {
  const Config config = Config::load(file);
  ConfigReader reader(config);
  const Options root = reader.root();
  Sweep sweep{.base = read_base(root, config),
              .trials = read_trials(root),
              .seeds = read_seeds(root),
              .score = root.text("score", std::string(kEvaluationPrefix) + "mean_return", ""),
              .lower_is_better = root.flag("lower_is_better", false, "")};
  sweep.episodes =
      root.only_if(sweep.score.starts_with(kEvaluationPrefix), "the score is an evaluation's")
          .integer("episodes", 100, {1, 1e7}, "");
  sweep.folder = file.parent_path();
  reader.reject_leftovers();
  return sweep;
}

Config Sweep::config_with(const Json& settings) const {
  Config config = base;
  config.changed_by = "by the sweep";
  for (const auto& [key, value] : settings.items()) config.set(key + "=" + value.dump(), folder);
  return with_stretched_schedules(base, config);
}

}  // namespace troupe
