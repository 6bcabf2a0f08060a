#include "sweep_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "spelling.h"

namespace troupe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPlanFile = "plan.json";
constexpr int kPlanVersion = 1;

/// The base config as it was written, and the settings of trial-001, trial-002 and so on.
Json read_plan(const Path& folder, const Json& config) {
  std::error_code ignored;
  if (!fs::exists(folder, ignored) ||
      (fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored))) {
    return {{"format_version", kPlanVersion}, {"config", config}, {"trials", Json::array()}};
  }
  Json plan = object_in_file(folder / kPlanFile);
  if (plan["format_version"].is_number() && plan["format_version"] > kPlanVersion) {
    throw ConfigError(folder.string() + " is a sweep of a newer Troupe");
  }
  if (plan["format_version"] != kPlanVersion || !plan["trials"].is_array() ||
      !plan["config"].is_object()) {
    throw ConfigError(folder.string() +
                      " exists, and is not a sweep's folder; choose another --out");
  }
  const std::string before = plan["config"].dump(), now = config.dump();
  for (const auto& changed : {differences(before, now), differences(now, before)}) {
    if (changed.empty()) continue;
    throw ConfigError(
        fmt::format("the sweep in {} began with another {}; restore it, or choose another --out",
                    folder.string(), join(changed)));
  }
  return plan;
}

std::string name_in(Json& plan, const Json& settings) {
  Json& known = plan["trials"];
  const auto same = [&](const Json& other) {
    return nlohmann::json(other) == nlohmann::json(settings);
  };  // in any order
  const auto index = std::find_if(known.begin(), known.end(), same) - known.begin();
  if (index == std::ssize(known)) known.push_back(settings);
  return fmt::format("trial-{:03}", index + 1);
}

/// Runs side by side gain more from a thread than one run does, so the default is one each.
ExperimentPtr read_trial(Config config, int threads, const Catalog& catalog) {
  const Json& json = config.json();
  const Json id = json.value("env", Json()).is_object() ? json["env"].value("id", Json()) : Json();
  if (id.is_string() && has_prefix(id.get_ref<const std::string&>(), kExternalPrefix)) {
    throw ConfigError("a sweep cannot start the simulators of " + id.get<std::string>());
  }
  const auto gives_threads = [](const auto& item) {
    return same_name(item.key(), "threads") && !item.value().is_null();
  };
  if (std::none_of(json.items().begin(), json.items().end(), gives_threads))
    config.set("threads=1");
  ExperimentPtr experiment = read_experiment(config, catalog);
  if (experiment->threads > threads) {
    throw ConfigError(fmt::format("{}: threads is {}, and the whole sweep has {}; raise --threads",
                                  config.source(), experiment->threads, threads));
  }
  experiment->require_memory();
  return experiment;
}

}  // namespace

Json object_in_file(const Path& path) {
  std::error_code ignored;
  const Json json = fs::is_regular_file(path, ignored)
                        ? Json::parse(File(path, O_RDONLY).read_all(), nullptr, false)
                        : Json();
  return json.is_object() ? json : Json::object();
}

SweepFolder::SweepFolder(const Path& path, const Sweep& sweep, int threads, const Catalog& catalog,
                         const Notice& notice)
    : path_(path) {
  read_plan(path, sweep.base.json());  // to refuse quickly
  std::vector<std::string> configs;
  for (const Json& settings : sweep.trials) {
    Trial& trial = trials.emplace_back(Trial{.settings = settings});
    try {
      const ExperimentPtr experiment = read_trial(sweep.config_with(settings), threads, catalog);
      trial.threads = experiment->threads;
      configs.push_back(experiment->resolved);
    } catch (const ConfigError& error) {
      trial.failure = error.what();
      configs.emplace_back();
    }
  }
  if (std::ranges::count(trials, 0, &Trial::threads) == std::ssize(trials))
    throw ConfigError(trials[0].failure);

  make_folders(path);
  lock_ = File(path, O_RDONLY | O_DIRECTORY);
  if (!lock_.try_lock()) throw ConfigError("another sweep is running in " + path.string());
  Json plan = read_plan(path, sweep.base.json());
  for (Trial& trial : trials) trial.name = name_in(plan, trial.settings);
  replace_file(path / kPlanFile, plan.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Path file = config_of(trials[i]);
    if (trials[i].threads == 0) {
      notice(fmt::format("warning: {} cannot run: {}", trials[i].name, trials[i].failure));
    } else if (!fs::exists(file)) {  // or else its runs keep the defaults that they began with
      make_folders(file.parent_path());
      replace_file(file, configs[i]);
    }
  }
}

}  // namespace troupe
