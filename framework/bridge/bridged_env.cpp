#include "bridged_env.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "address.h"
#include "modules.h"
#include "simulators.h"
#include "special_options.h"
#include "spelling.h"
#include "worker.h"

namespace troupe {
namespace {

constexpr std::int64_t kUsualRestarts = 10;

Json read_python_keys(const Options& env, bool apply) {
  const Options options = env.only_if(apply, "env.id starts with gymnasium:");
  Json setup;
  setup["wrappers"] = read_verbatim(options, "wrappers", Json::array(),
                                    R"(each a class's name, or {"name": ..., "options": {...}})");
  setup["atari"] = options.flag("atari", false, "the standard preprocessing of ALE games");
  setup["may_mask"] =
      options.flag("action_masks", true, "honour the masks that the environment gives");
  std::vector<std::string> usual{"."};
  if (apply) usual.push_back(std::filesystem::current_path());
  setup["path"] = read_paths_beside_config(
      options, "python_path", usual,
      "folders with your own Python modules; by default the config's and the working folder");
  return setup;
}

std::optional<wire::Hello> read_hello(const Options& env, bool apply) {
  const Options options = env.only_if(apply, "env.id starts with gymnasium: or external:");
  const Json given =
      read_verbatim(options, "hello", Json::object(),
                    "the spaces, as a run found them; every simulator must then say the same");
  if (given.empty()) return std::nullopt;
  try {
    const std::string text = given.dump();
    return wire::Hello::read({wire::Kind::hello, std::as_bytes(std::span(text))});
  } catch (const Error& error) {
    options.refuse("hello", fmt::format("would be refused from a simulator: {}", error.what()));
  }
}

/// Unless its bounds are so many that the run's config would be over the limit of its size.
void record_hello(const Options& options, const wire::Hello& hello) {
  const Json json = parse_json(hello.text());
  record_as(options, "hello", json.dump(2).size() < (400 << 10) ? json : Json::object());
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
    const auto covers = [&](const std::string& allowed) {
      return (module + ".").starts_with(allowed + ".");
    };
    if (std::ranges::none_of(permits.modules, covers)) missing.push_back("--allow " + module);
  }
  if (!missing.empty()) {
    throw ConfigError("the config imports Python modules; if you trust them, join with " +
                      join(missing, " "));
  }
  setup["path"] = permits.python_path;
}

WorkerReport spec_from_python(const WorkerRecipe& recipe, const std::string& id,
                              const Options& options, const ReadingContext& context) {
  try {
    return ask_worker_for_spec(recipe);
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

void play_in_workers(EnvSetup& env, WorkerRecipe recipe, const ReadingContext& context) {
  recipe.setup["draws"] = context.draws;
  recipe.timeout_seconds = env.step_timeout_seconds;
  env.in_process = false;
  env.factory.make = [recipe = std::move(recipe), spec = env.spec()](int count) {
    return start_worker(recipe, spec, count);
  };
}

}  // namespace

bool has_prefix(std::string_view id, std::string_view prefix) {
  return same_name(id.substr(0, prefix.size()), prefix);
}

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

EnvSetup read_gymnasium_env(const std::string& id, const Options& options,
                            const ReadingContext& context) {
  const char* python = std::getenv("TROUPE_PYTHON");
  WorkerRecipe recipe{{python != nullptr && *python != '\0' ? python : "python3", "-u", "-B",
                       installed_path("share/troupe/python")},
                      read_python_keys(options, true)};
  const std::string name(trim(id.substr(kGymnasiumPrefix.size())));
  recipe.setup["id"] = name;
  recipe.setup["options"] =
      read_verbatim(options, "options", Json::object(), "the arguments of gymnasium.make");
  recipe.setup["modules"] = python_modules(name, recipe.setup["wrappers"]);
  if (context.permits) keep_to(*context.permits, recipe.setup);
  const std::optional<wire::Hello> recorded = read_hello(options, true);
  const auto [spec, sources] = recorded && !context.plays
                                   ? WorkerReport{recorded->spec}
                                   : spec_from_python(recipe, id, options, context);
  try {
    if (recorded && !context.permits) wire::Hello{spec}.require_like(*recorded);
  } catch (const Error& error) {
    context.notice(
        fmt::format("warning: {} has changed since the run began: {}", id, error.what()));
  }
  record_hello(options, {spec});

  const bool atari = recipe.setup["atari"].get<bool>();
  EnvSetup env(std::string(kGymnasiumPrefix) + name, {spec}, options,
               {atari ? 4 : 1, atari ? 1.0 : 0.0, kUsualRestarts});
  env.sources = sources;
  recipe.setup["action_masks"] = spec.action_masks;
  agree_on_time_limit(env, options, recipe.setup);
  play_in_workers(env, std::move(recipe), context);
  return env;
}

EnvSetup read_external_env(const std::string& id, const Options& options,
                           const ReadingContext& context) {
  if (context.permits) options.refuse("id", "is a simulator, which a worker cannot play");
  const std::optional<Address> address = Address::parse(id.substr(kExternalPrefix.size()));
  if (!address) options.refuse("id", "must be external:HOST:PORT, such as external:127.0.0.1:5555");
  options.section("options");
  const std::optional<wire::Hello> expected = read_hello(options, true);
  const auto simulators = std::make_shared<Simulators>(
      address.value().host, std::to_string(address.value().port), expected, context.notice);
  const auto listen = [simulators] {
    try {
      simulators->listen();
    } catch (const Error& error) {
      throw ConfigError(error.what());
    }
  };
  if (!expected) listen();
  const wire::Hello hello = simulators->standard(context.should_stop);
  record_hello(options, hello);

  EnvSetup env(id, {hello.spec}, options, {.max_restarts = kUsualRestarts});
  env.in_process = false;
  env.prepare = listen;
  env.fixed_batch = hello.envs;
  env.factory.make = [simulators, timeout = env.step_timeout_seconds](int /*count*/) {
    return simulators->make_batch(timeout);
  };
  return env;
}

EnvSetup read_isolated_env(const std::string& id, const EnvSpec& spec, const Options& options,
                           const std::vector<std::string>& plugins, const ReadingContext& context) {
  WorkerRecipe recipe{{installed_path("bin/troupe"), std::string(kWorkerFlag)}};
  recipe.setup["plugins"] = plugins;
  recipe.setup["id"] = id;
  const Json* given = peek(options, "options");
  recipe.setup["options"] = given != nullptr ? *given : Json::object();
  EnvSetup env(id, {spec}, options, {.max_restarts = kUsualRestarts});
  play_in_workers(env, std::move(recipe), context);
  return env;
}

void declare_other_kinds(const std::string& id, const Options& options) {
  if (!has_prefix(id, kGymnasiumPrefix)) read_python_keys(options, false);
  if (!has_prefix(id, kGymnasiumPrefix) && !has_prefix(id, kExternalPrefix))
    read_hello(options, false);
}

std::vector<std::string> keys_not_for(const std::string& id) {
  std::vector<std::string> keys{"options", "time_limit", "hello"};
  if (!has_prefix(id, kGymnasiumPrefix))
    keys.insert(keys.end(), {"wrappers", "atari", "action_masks", "python_path"});
  if (has_prefix(id, kGymnasiumPrefix) || has_prefix(id, kExternalPrefix))
    keys.emplace_back("isolated");
  return keys;
}

}  // namespace troupe
