#include "stored_config.h"

#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "spelling.h"

namespace troupe {
namespace {

bool has_same_agent(const Config& config, const Json& stored) {
  const Json given = config.given("agent.type"), own = value_at(stored, "agent.type");
  return given.is_string() && own.is_string() &&
         same_name(trim(given.get<std::string>()), own.get<std::string>());
}

void fill_in(Config& config, const Json& stored, std::initializer_list<std::string> keys) {
  for (const std::string& key : keys) {
    const Json value = value_at(stored, key);
    if (!value.is_null() && config.given(key).is_null()) config.set(key + "=" + json_text(value));
  }
}

}  // namespace

Json with_later_keys(Json stored) {
  if (!value_at(stored, "normalize").is_object() || stored["normalize"].contains("form"))
    return stored;
  stored["normalize"]["form"] = "clipped";
  if (!value_at(stored, "network.initial_std").is_null()) stored["network"]["min_std"] = 0.0;
  return stored;
}

Config with_defaults_of_run(Config config, const Json& stored) {
  // Only a run of that release has this form without its config asking for it.
  if (value_at(stored, "normalize.form") != "clipped" || !has_same_agent(config, stored) ||
      !config.given("normalize.form").is_null())
    return config;
  fill_in(config, stored,
          {"normalize.form", "normalize.observations", "normalize.images", "normalize.rewards",
           "network.initial_std", "network.min_std", "optimizer.learning_rate", "agent.gamma",
           "agent.epochs", "agent.n_step", "agent.value_weight", "agent.entropy_weight",
           "agent.temperature", "agent.atoms", "agent.min_return", "agent.max_return"});
  return config;
}

Config with_defaults_of_weights(Config config, const Json& stored) {
  if (value_at(stored, "normalize.observations") == true ||
      value_at(stored, "normalize.images") == true)
    fill_in(config, stored, {"normalize.form"});
  fill_in(config, stored, {"normalize.observations", "normalize.images"});
  if (has_same_agent(config, stored))
    fill_in(config, stored, {"agent.atoms", "agent.min_return", "agent.max_return"});
  return config;
}

}  // namespace troupe
