#include "gymnasium_env.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "change_rules.h"
#include "config_changes.h"
#include "env_subprocesses.h"
#include "modules.h"
#include "python_goals.h"
#include "spec_json.h"
#include "special_options.h"
#include "text.h"
#include "troupe/game.h"

namespace troupe {
namespace {

Json read_python_keys(const Options& options) {
  Json setup;
  setup["wrappers"] = read_verbatim(on_change(options, change::kTask), "wrappers", Json::array(),
                                    R"(each a class's name, or {"name": ..., "options": {...}})");
  setup["atari"] = on_change(options, change::kTask)
                       .flag("atari", false, "the standard preprocessing of ALE games");
  setup["vector"] =
      on_change(options, change::kNewEpisodes)
          .flag("vector", false, "make one vector environment for each actor, with num_envs set");
  setup["may_mask"] =
      on_change(options, change::kTask)
          .flag("action_masks", true, "honour the masks that the environment gives");
  setup["path"] = read_paths_beside_config(
      on_change(options, change::kOnlyLocation), "python_path", {"."},
      "folders with your own Python modules, by default the config's; a new run adds the working "
      "folder");
  setup["max_entities"] =
      on_change(options, change::kTask | change::kWeights)
          .integer("max_entities", 32, {0, 1024},
                   "the most elements of a Sequence in the observation; 0 leaves it out");
  setup["metrics"] =
      read_verbatim(on_change(options, change::kForgetsMetrics), "metrics", Json::array(),
                    "keys of info to report as env/KEY; is_success always is");
  setup["folder"] =
      on_change(options, change::kOnlyLocation)
          .paths("working_folder",
                 "where the environment runs; by default where the run was first started");
  return setup;
}

/// So that a file which the environment opens by a relative path is the same for every command.
void settle_working_folder(Json& folder, const Options& options, const ReadingContext& context) {
  if (folder.size() > 1) options.refuse("working_folder", "must be one folder");
  if (folder.empty()) folder = context.run_working_folder;
  if (folder.empty()) folder.push_back(std::filesystem::current_path());
  record_as(options, "working_folder", folder);
  if (context.permits) folder.clear();  // a worker has its own
}

constexpr const char* kIfPython = "env.id starts with gymnasium:, pettingzoo: or openspiel:";

/// The working folder counts only for a new run, or for modules that the command line names.
void add_last_folders(Json& path, const Options& options, const ReadingContext& context) {
  std::vector<std::string> last = context.run_module_folders.value_or(std::vector<std::string>());
  if (!context.run_module_folders || was_changed(options, "id") || was_changed(options, "wrappers"))
    last.push_back(std::filesystem::current_path());
  for (const std::string& folder : last) {
    const auto is_same = [&](const std::string& other) {
      std::error_code missing;
      return other == folder || std::filesystem::equivalent(other, folder, missing);
    };
    if (std::none_of(path.begin(), path.end(), is_same)) path.push_back(folder);
  }
  record_as(options, "python_path", path);
}

std::vector<std::string> metric_names(const Json& listed, const Options& options) {
  std::vector<std::string> names{"is_success"};
  for (const Json& name : listed) {
    if (!name.is_string() || listed.size() > 255)
      options.refuse("metrics", "must be a list of up to 255 keys of info, not " + excerpt(listed));
    if (std::ranges::count(names, name.get<std::string>()) == 0) names.push_back(name);
  }
  return names;
}

/// A run of release 0.1 has learned with it as an input.
bool sees_mask(const std::optional<wire::Hello>& recorded) {
  return recorded && std::ranges::count(recorded->spec.observation.keys(), "action_mask") > 0;
}

void announce_modules(const Json& setup, const ReadingContext& context) {
  std::vector<std::string> folders = setup["path"];
  folders.erase(std::unique(folders.begin(), folders.end()), folders.end());
  for (const std::string module : setup["modules"]) {
    if (module == "__main__") {
      context.before_running({module, "the calling program's own environment", {}, false});
      continue;
    }
    context.before_running({module,
                            fmt::format("the Python module {}{}{}", module,
                                        folders.empty() ? "" : ", sought in ", join(folders)),
                            folders});
  }
}

/// Gymnasium's own limit stays in force, and must not undercut a longer one.
void agree_on_time_limit(const EnvSetup& env, const Options& options, Json& setup) {
  const std::int64_t own = env.spec().time_limit;
  if (setup["options"].contains("max_episode_steps")) {
    if (env.time_limit != own) {
      options.refuse("time_limit", "differs from env.options.max_episode_steps; set it to null");
    }
    record_as(options, "time_limit", Json());
  } else if (own > 0 && (env.time_limit == 0 || env.time_limit > own)) {
    setup["time_limit"] = env.time_limit;
  }
}

/// Keeps a config that came from elsewhere to the modules and folders that are permitted here.
void keep_to(const Permits& permits, Json& setup) {
  std::vector<std::string> missing;
  for (const std::string module : setup["modules"]) {
    if (!first_within({module}, permits.modules)) missing.push_back("--allow " + module);
  }
  if (!missing.empty()) {
    throw ConfigError("the config imports Python modules; if you trust them, join with " +
                      join(missing, " "));
  }
  setup["path"] = permits.python_path;
}

EnvProcessReport spec_from_python(const EnvProcessRecipe& recipe, const std::string& id,
                                  const Options& options, const ReadingContext& context) {
  announce_modules(recipe.setup, context);
  try {
    if (!context.known_reports) return ask_process_for_spec(recipe);
    auto& known = (*context.known_reports)[json_text(recipe.setup)];
    if (!known) known = std::make_shared<EnvProcessReport>(ask_process_for_spec(recipe));
    return *known;
  } catch (const Error& error) {
    std::string cause = error.what();
    // A worker of a cluster ignores that key.
    if (const std::size_t at = cause.find("env.python_path");
        at != std::string::npos && context.permits) {
      cause.replace(at, std::string_view("env.python_path").size(), "PYTHONPATH");
    }
    const bool not_started = std::string_view(error.what()).starts_with("cannot start");
    options.refuse("id", fmt::format("is {}, which could not be made: {}{}", id, cause,
                                     not_started ? "; TROUPE_PYTHON names the interpreter" : ""));
  }
}

/// A policy's outputs mean something else to other actions, and its inputs to other observations.
/// That is for the user to ask for, by changing the config.
void compare_with_recorded(const EnvSpec& spec, const wire::Hello& recorded, const std::string& id,
                           const Options& options, const ReadingContext& context) {
  try {
    wire::Hello{spec}.require_like(recorded);
  } catch (const Error& error) {
    Json now = spec_to_json(spec), before = spec_to_json(recorded.spec);
    const bool policy_fits = now["action"] == before["action"] &&
                             now["players"] == before["players"] &&
                             spec.action_masks == recorded.spec.action_masks &&
                             to_string(spec.observation) == to_string(recorded.spec.observation);
    const auto is_changed = [&](const char* key) { return was_changed(options, key); };
    const std::string change = fmt::format("has changed since the run began: {}", error.what());
    if (!policy_fits &&
        std::ranges::none_of(std::array{"id", "options", "wrappers", "atari", "action_masks"},
                             is_changed)) {
      options.refuse(
          "id", fmt::format("is {}, which {}; to use it all the same, add --set env.hello=null", id,
                            change));
    }
    context.notice(fmt::format("warning: {} {}", id, change));
  }
}

}  // namespace

std::vector<std::string> python_modules(const std::string& name, const Json& wrappers) {
  std::vector<std::string> modules;
  const auto add = [&](const std::string& whole, char separator) {
    const std::size_t end = whole.rfind(separator);
    const std::string module = end == std::string::npos ? "" : whole.substr(0, end);
    const bool is_new = !module.empty() && std::ranges::count(modules, module) == 0;
    if (is_new && !(module + ".").starts_with("gymnasium.wrappers.")) modules.push_back(module);
  };
  add(name, ':');
  for (const Json& wrapper : wrappers) {
    const Json& given = wrapper.contains("name") ? wrapper["name"] : wrapper;
    std::string dotted = given.is_string() ? given.get<std::string>() : "";
    std::ranges::replace(dotted, ':', '.');
    add(dotted, '.');
  }
  return modules;
}

std::vector<std::string> python_command() {
  const char* python = std::getenv("TROUPE_PYTHON");
  return {python != nullptr && *python != '\0' ? python : "python3", "-u", "-B",
          installed_path("share/troupe/python")};
}

EnvSetup read_gymnasium_env(const std::string& id, const Options& options,
                            const ReadingContext& context) {
  EnvProcessRecipe recipe{python_command(), read_python_keys(options.only_if(true, kIfPython))};
  const std::string prefix(python_prefix_of(id)), name(trim(id.substr(prefix.size())));
  recipe.setup["library"] = prefix.substr(0, prefix.size() - 1);
  recipe.setup["id"] = name;
  recipe.setup["options"] = read_verbatim(on_change(options, change::kTask), "options",
                                          Json::object(), "the arguments of gymnasium.make");
  recipe.setup["modules"] = python_modules(name, recipe.setup["wrappers"]);
  recipe.setup["new_run"] =
      !context.permits && (!context.has_trained || was_changed(options, "wrappers"));
  add_last_folders(recipe.setup["path"], options, context);
  settle_working_folder(recipe.setup["folder"], options, context);
  if (context.permits) keep_to(*context.permits, recipe.setup);
  // With no module to find, those folders could only shadow an installed package.
  if (recipe.setup["modules"].empty()) recipe.setup["path"] = Json::array();
  const std::optional<wire::Hello> recorded = read_hello(options, true);
  recipe.setup["sees_mask"] = context.has_trained || context.permits ? sees_mask(recorded) : false;
  // The spaces do not depend on them, so the environment process that is asked for those has none.
  const std::vector<std::string> metrics =
      metric_names(std::exchange(recipe.setup["metrics"], Json::array()), options);
  EnvProcessReport report = recorded && !context.plays
                                ? EnvProcessReport{recorded->spec}
                                : spec_from_python(recipe, id, options, context);
  EnvSpec& spec = report.spec;
  if (recorded && !context.permits) compare_with_recorded(spec, *recorded, id, options, context);
  record_hello(options, {spec});
  recipe.setup["metrics"] = spec.metrics = metrics;

  const bool atari = recipe.setup["atari"].get<bool>();
  EnvSetup env(prefix + name, {spec}, options, {atari ? 4 : 1, atari ? 1.0 : 0.0, kUsualRestarts});
  env.modules = report.modules;
  env.declared_actions = report.declared_actions;
  env.vector_size = report.vector_size;
  if (report.may_pause) env.step_timeout_seconds = 0;
  if (report.is_vector && env.action_repeat > 1)
    options.refuse("action_repeat",
                   "must be 1 with a vector environment, whose rows all step together");
  recipe.setup["action_masks"] =
      spec.game ? std::ranges::any_of(spec.game->players, &Player::action_masks)
                : spec.action_masks;
  agree_on_time_limit(env, options, recipe.setup);
  recipe.setup["draws"] = context.draws;
  // Both take time that most games need not spend.
  recipe.setup["observes_all"] = env.time_limit > 0;
  const Json* critic_only = peek(options, "critic_only");
  recipe.setup["observes_state"] = critic_only != nullptr && !critic_only->empty();
  recipe.timeout_seconds = env.step_timeout_seconds;
  if (report.judges_goals) env.make_goal_judge = [recipe] { return start_goal_judge(recipe); };
  play_in_subprocesses(env, std::move(recipe));
  return env;
}

void declare_python_keys(const Options& options) {
  read_python_keys(options.only_if(false, kIfPython));
}

}  // namespace troupe
