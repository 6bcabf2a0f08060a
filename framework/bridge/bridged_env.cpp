#include "bridged_env.h"

#include <fmt/core.h>

#include <algorithm>

#include "address.h"
#include "change_rules.h"
#include "env_subprocesses.h"
#include "gymnasium_env.h"
#include "modules.h"
#include "simulators.h"
#include "special_options.h"
#include "text.h"

namespace troupe {
namespace {

Audience read_audience(const Options& env, bool apply) {
  const std::vector<std::string> names{"user", "machine", "network"};
  const std::string name =
      env.only_if(apply, "env.id starts with external:")
          .choice("open_to", "user", names,
                  "whose simulators may connect: yours, any on this machine, or any at all");
  return static_cast<Audience>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

std::optional<wire::Hello> read_hello(const Options& env, bool apply) {
  const Options options = env.only_if(apply, "the environment is Python's or a simulator's");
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

void record_hello(const Options& options, const wire::Hello& hello) {
  const Json json = parse_json(hello.text());
  record_as(options, "hello", json.dump(2).size() < (400 << 10) ? json : Json::object());
}

bool has_prefix(std::string_view id, std::string_view prefix) {
  return same_name(id.substr(0, prefix.size()), prefix);
}

std::string_view python_prefix_of(std::string_view id) {
  for (const std::string_view prefix : {"gymnasium:", "pettingzoo:", "openspiel:"}) {
    if (has_prefix(id, prefix)) return prefix;
  }
  return {};
}

EnvSetup read_external_env(const std::string& id, const Options& options,
                           const ReadingContext& context) {
  if (context.permits) options.refuse("id", "is a simulator, which a worker cannot play");
  const std::optional<Address> address = Address::parse(id.substr(kExternalPrefix.size()));
  if (!address) options.refuse("id", "must be external:HOST:PORT, such as external:127.0.0.1:5555");
  on_change(options, change::kTask).section("options");
  const std::optional<wire::Hello> expected = read_hello(options, true);
  const auto simulators =
      std::make_shared<Simulators>(address.value().host, std::to_string(address.value().port),
                                   read_audience(options, true), expected, context.notice);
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

std::function<void(EnvSetup&)> isolator(const Options& options,
                                        const std::vector<std::string>& plugins,
                                        const ReadingContext& context) {
  const Json setup{{"plugins", plugins},
                   {"options", resolved_section(options).value("options", Json::object())},
                   {"draws", context.draws}};
  return [setup](EnvSetup& env) {
    EnvProcessRecipe recipe{{installed_path("bin/troupe"), std::string(kEnvProcessFlag)}, setup};
    recipe.setup["id"] = env.id;
    play_in_subprocesses(env, std::move(recipe));
  };
}

void declare_other_kinds(const std::string& id, const Options& options) {
  const bool python = !python_prefix_of(id).empty(), external = has_prefix(id, kExternalPrefix);
  if (!python) declare_python_keys(options);
  if (!external) read_audience(options, false);
  if (!python && !external) read_hello(options, false);
}

std::vector<std::string> keys_not_for(const std::string& id) {
  std::vector<std::string> keys{"options", "time_limit", "hello", "metrics"};
  if (python_prefix_of(id).empty())
    keys.insert(keys.end(), {"wrappers", "atari", "vector", "action_masks", "max_entities",
                             "python_path", "working_folder"});
  if (!python_prefix_of(id).empty() || has_prefix(id, kExternalPrefix))
    keys.emplace_back("isolated");
  if (!has_prefix(id, kExternalPrefix)) keys.emplace_back("open_to");
  return keys;
}

}  // namespace troupe
