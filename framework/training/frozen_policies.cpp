#include "frozen_policies.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <nlohmann/json.hpp>

#include "config_changes.h"
#include "stored_config.h"

namespace troupe {
namespace {

/// The name of the policy that a stored run has for a player, or for a pattern of players. It is
/// empty for the main policy, which also stands in if the run has no such player.
std::string policy_for(const Json& stored, const std::string& player) {
  const Json policies = stored.value("policies", Json::object());
  for (auto policy = policies.begin(); policy != policies.end(); ++policy) {
    for (const std::string name : policy->value("players", Json::array())) {
      if (name == player || fnmatch(player.c_str(), name.c_str(), 0) == 0)
        return policy->contains("agent") ? policy.key() : "";
    }
  }
  return "";
}

std::string first_text(const Json& given) {
  const Json& first = given.is_array() && !given.empty() ? given[0] : given;
  return first.is_string() ? first.get<std::string>() : "";
}

}  // namespace

Config with_frozen_settings(Config config) {
  const Json policies = config.given("policies");
  for (auto policy = policies.begin(); policies.is_object() && policy != policies.end(); ++policy) {
    const std::string run = policy->is_object() ? first_text(policy->value("frozen", Json())) : "";
    if (run.empty() || policy->contains("agent")) continue;
    const Json stored = with_later_keys(RunReader(Path(run)).config().json());
    const std::string source =
        policy_for(stored, first_text(policy->value("players", Json(policy.key()))));
    const Json& settings = source.empty() ? stored : stored["policies"][source];
    const auto set = [&](const char* key, const Json& value) {
      if (!value.is_null())
        config.set(fmt::format("policies.{}.{}={}", policy.key(), key, json_text(value)));
    };
    for (const auto& [section, stands_alone_with] : kPolicySections)
      set(section, settings.value(section, Json()));
    set("layout", value_at(settings, source.empty() ? "env.layout" : "layout"));
  }
  return config;
}

NamedTensors frozen_weights(const Experiment& experiment, const Notice& notice) {
  NamedTensors all;
  for (std::size_t i = 0; i < experiment.policies.size(); ++i) {
    const GamePolicy& policy = experiment.policies[i];
    if (!policy.is_frozen) continue;
    const Checkpoint checkpoint =
        find_weights(RunReader(Path(policy.frozen_run)), policy.frozen_weights, notice);
    const std::string source = policy_for(parse_json(checkpoint.config),
                                          experiment.game()->players[policy.players[0]].name);
    const NamedTensors own =
        tensors_within(checkpoint.tensors, source.empty() ? "" : "policies/" + source + "/");
    try {
      for (const Variable& variable : policy.experiment->model.layout.variables())
        require_tensor(own, variable.name, variable.type());
    } catch (const Error& error) {
      throw ConfigError(fmt::format("policies.{}.frozen does not fit its players, who have {}: {}",
                                    policy.name, policy.experiment->model.env.describe_spaces(),
                                    error.what()));
    }
    for (const auto& [name, tensor] : own) all[prefix_of_policy(experiment, i) + name] = tensor;
  }
  return all;
}

}  // namespace troupe
