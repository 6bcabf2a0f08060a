#include "sweep_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "config_changes.h"
#include "frozen_policies.h"
#include "memory_estimate.h"
#include "read_experiment.h"
#include "reports.h"
#include "stored_config.h"
#include "text.h"

namespace troupe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPlanFile = "plan.json";
constexpr int kPlanVersion = 1;

/// The base config as it was written, and the settings of trial-001, trial-002 and so on.
Json read_plan(const Path& folder, const Json& config) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(folder, ignored);
  const auto is_leftover = [](const std::string& name) {
    return name == kLockFile || name == std::string(kPlanFile) + ".partial";
  };
  if (!fs::exists(folder, ignored) ||
      (is_folder && std::ranges::all_of(Folder(folder).list("."), is_leftover))) {
    return {{"format_version", kPlanVersion}, {"config", config}, {"trials", Json::array()}};
  }
  Json plan = is_folder ? object_in_file(Folder(folder), kPlanFile) : Json::object();
  if (plan["format_version"].is_number() && plan["format_version"] > kPlanVersion) {
    throw ConfigError(folder.string() + " is a sweep of a newer Troupe");
  }
  if (plan["format_version"] != kPlanVersion || !plan["trials"].is_array() ||
      !plan["config"].is_object()) {
    throw ConfigError(folder.string() +
                      " exists, and is not a sweep's folder; choose another --out");
  }
  if (const auto changed = differences(plan["config"], config); !changed.empty()) {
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
ExperimentPtr read_trial(Config config, int threads, const Catalog& catalog,
                         const ReadingContext& context) {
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
  ExperimentPtr experiment = read_experiment(with_frozen_settings(config), catalog, context);
  if (experiment->threads > threads) {
    throw ConfigError(fmt::format("{}: threads is {}, and the whole sweep has {}; raise --threads",
                                  config.source(), experiment->threads, threads));
  }
  require_memory(*experiment);
  return experiment;
}

/// A trial's runs keep the defaults that they began with. Only the paths are those of today, since
/// the project may have been moved or copied.
std::string updated_config(Json stored, const std::string& resolved,
                           const std::vector<std::string>& path_keys) {
  if (stored.empty()) return resolved;
  stored = with_later_keys(std::move(stored));
  const Json now = parse_json(resolved);
  for (const std::string& key : path_keys) {
    if (const Json paths = value_at(now, key); !paths.is_null()) set_value_at(stored, key, paths);
  }
  return json_text(stored, 2) + "\n";
}

/// The trials that the folder has already. Those of release 0.1 have other defaults than today's.
class EarlierTrials {
 public:
  EarlierTrials(const Path& folder, Json plan) : plan_(std::move(plan)) {
    for (const Json& settings : plan_["trials"]) {
      const std::string name = name_in(plan_, settings);
      const Json stored = object_in_file(Folder(folder), SweepFolder::config_of({.name = name}));
      if (!stored.empty()) configs_[name] = with_later_keys(stored);
    }
  }

  /// A trial takes the defaults of its own runs, or else of another with its agent and environment.
  Config config_like_theirs(const Sweep& sweep, const Json& settings, const Notice& notice) const {
    Config config = sweep.config_with(settings);
    Json plan = plan_;
    const std::string own = name_in(plan, settings);
    if (configs_.contains(own)) return with_defaults_of_run(config, configs_.at(own));
    bool any_old = false;
    for (const auto& [name, stored] : configs_) {
      if (has_same(config, stored, "agent.type") && has_same(config, stored, "env.id"))
        return with_defaults_of_run(config, stored);
      any_old |= stems_from_release(config, stored);
    }
    if (any_old)
      notice(fmt::format("warning: {} has newer defaults than the sweep's earlier trials", own));
    return config;
  }

 private:
  Json plan_;
  std::map<std::string, Json> configs_;
};

/// Scores from before and after a change of the code would not compare. Notes it in the plan.
void require_same_code(Json& plan, const CodeDigests& code, const Folder& folder) {
  const auto has_ended = [&](const std::string& trial) {
    return std::ranges::any_of(folder.list(trial), [&](const std::string& run) {
      return is_limit(stop_reason_in(object_in_file(folder, Path(trial) / run / kSummaryFile)));
    });
  };
  for (const auto& [name, digest] : code) {
    Json& known = plan["code"][name];
    if (!known.is_null() && known != digest && std::ranges::any_of(folder.list("."), has_ended)) {
      throw ConfigError(fmt::format(
          "the {} has changed since the sweep in {} began; restore it, or choose another --out",
          name, folder.path().string()));
    }
    known = digest;
  }
}

}  // namespace

SweepFolder::SweepFolder(const Path& path, const Sweep& sweep, int threads, const Catalog& catalog,
                         const Notice& notice) {
  const EarlierTrials earlier(path, read_plan(path, sweep.base.json()));
  std::vector<std::string> configs(sweep.trials.size());
  std::vector<std::vector<std::string>> path_keys(sweep.trials.size());
  CodeDigests code;
  ReadingContext context{.known_reports = std::make_shared<ReadingContext::Reports>()};
  for (std::size_t i = 0; i < sweep.trials.size(); ++i) {
    Trial& trial = trials.emplace_back(Trial{.settings = sweep.trials[i]});
    context.before_running = [&](const NamedCode& named) { trial.code.push_back(named.name); };
    try {
      const ExperimentPtr experiment = read_trial(
          earlier.config_like_theirs(sweep, trial.settings, notice), threads, catalog, context);
      trial.threads = experiment->threads;
      trial.change_rules = experiment->change_rules;
      code.merge(Provenance::of(*experiment, path, {}).digests());
      configs[i] = experiment->resolved;
      for (const Declaration& option : experiment->declarations) {
        if (option.kind.form == ValueKind::Form::paths) path_keys[i].push_back(option.path);
      }
    } catch (const ConfigError& error) {
      trial.failure = error.what();
    }
  }
  if (std::ranges::count(trials, 0, &Trial::threads) == std::ssize(trials))
    throw ConfigError(trials[0].failure);

  make_folders(path);
  const Folder& folder = folder_.emplace(path);
  if (!lock_.try_lock(folder)) throw ConfigError("another sweep is running in " + path.string());
  Json plan = read_plan(path, sweep.base.json());
  for (Trial& trial : trials) trial.name = name_in(plan, trial.settings);
  require_same_code(plan, code, folder);
  folder.replace(kPlanFile, json_text(plan, 2) + "\n");
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Path file = config_of(trials[i]);
    if (trials[i].threads == 0) {
      notice(fmt::format("warning: {} cannot run: {}", trials[i].name, trials[i].failure));
    } else {
      folder.make(trials[i].name);
      folder.replace(file, updated_config(object_in_file(folder, file), configs[i], path_keys[i]));
    }
  }
}

}  // namespace troupe
