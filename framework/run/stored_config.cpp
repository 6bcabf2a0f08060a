#include "stored_config.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "text.h"

namespace troupe {
namespace {

void fill_in(Config& config, const Json& stored, std::initializer_list<std::string> keys) {
  for (const std::string& key : keys) {
    const Json value = value_at(stored, key);
    if (!value.is_null() && config.given(key).is_null()) config.set(key + "=" + json_text(value));
  }
}

/// Release 0.1 stored a key such as "observation/goal" as one section within another.
Json with_whole_names(const Json& features) {
  Json whole = Json::object();
  for (const auto& [name, value] : features.items()) {
    if (!value.is_object()) {
      whole[name] = value;
      continue;
    }
    const Json inner = with_whole_names(value);
    for (const auto& [rest, theirs] : inner.items())
      whole[fmt::format("{}/{}", name, rest)] = theirs;
  }
  return whole;
}

}  // namespace

Json with_later_keys(Json stored) {
  if (!value_at(stored, "normalize").is_object() || stored["normalize"].contains("form"))
    return stored;
  stored["normalize"]["form"] = "clipped";
  if (const Json features = value_at(stored, "data.features"); features.is_object())
    stored["data"]["features"] = with_whole_names(features);
  if (has_key(stored, "env.wrappers")) stored["env"]["max_entities"] = 0;
  if (has_key(stored, "actors.device") && stored["actors"]["device"] != "cpu")
    stored["actors"]["double_buffer"] = false;
  // `ActorCritic` declares these two.
  if (has_key(stored, "network.initial_std") && has_key(stored, "network.shared"))
    stored["network"]["min_std"] = 0.0;
  return stored;
}

bool has_same(const Config& config, const Json& stored, const std::string& key) {
  const Json given = config.given(key), own = value_at(stored, key);
  return given.is_string() && own.is_string() &&
         same_name(trim(given.get<std::string>()), own.get<std::string>());
}

bool stems_from_release(const Config& config, const Json& stored) {
  return value_at(stored, "normalize.form") == "clipped" &&
         config.given("normalize.form").is_null();
}

Config with_defaults_of_run(Config config, const Json& stored) {
  if (!stems_from_release(config, stored) || !has_same(config, stored, "agent.type")) return config;
  fill_in(config, stored,
          {"normalize.form", "normalize.observations", "normalize.images", "normalize.rewards",
           "network.initial_std", "network.min_std", "agent.gamma", "agent.epochs", "agent.n_step",
           "agent.value_weight", "agent.entropy_weight", "agent.temperature", "agent.atoms",
           "agent.min_return", "agent.max_return", "actors.double_buffer", "env.max_entities"});
  if (value_at(stored, "optimizer.learning_rate").is_number())
    fill_in(config, stored, {"optimizer.learning_rate"});
  if (config.given("optimizer.type").is_null() || has_same(config, stored, "optimizer.type"))
    fill_in(config, stored, {"optimizer.epsilon"});
  return config;
}

Config with_defaults_of_weights(Config config, const Json& stored) {
  if (value_at(stored, "normalize.observations") == true ||
      value_at(stored, "normalize.images") == true)
    fill_in(config, stored, {"normalize.form"});
  fill_in(config, stored, {"normalize.observations", "normalize.images"});
  if (has_same(config, stored, "env.id")) fill_in(config, stored, {"env.max_entities"});
  // The critic's values are in the units that it learned in. An agent that reads data has none.
  if (value_at(stored, "normalize.rewards") == false && config.given("data").is_null())
    fill_in(config, stored, {"normalize.rewards"});
  if (has_same(config, stored, "agent.type"))
    fill_in(config, stored, {"agent.atoms", "agent.min_return", "agent.max_return"});
  if (has_same(config, stored, "agent.type") && has_key(stored, "agent.warmup_steps") &&
      config.given("agent.random_warmup").is_null())
    config.set("agent.random_warmup=false");
  return config;
}

}  // namespace troupe
