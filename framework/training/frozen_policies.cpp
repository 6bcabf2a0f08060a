#include "frozen_policies.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <nlohmann/json.hpp>

#include <algorithm>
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

/// The prefix of the stored tensors for one of this run's policies, whose players must have shared
/// them.
std::string stored_prefix(const Json& stored, const Experiment& experiment,
                          const GamePolicy& policy, const std::string& run) {
  const std::vector<Player>& players = experiment.game()->players;
  const std::string& first = players[policy.players[0]].name;
  const std::string source = policy_for(stored, first);
  for (const int player : policy.players) {
    if (policy_for(stored, players[player].name) == source) continue;
    throw ConfigError(
        fmt::format("{} and {} had different policies in {}, so they cannot share policies.{}",
                    first, players[player].name, run, policy.name));
  }
  return source.empty() ? "" : "policies/" + source + "/";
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

NamedTensors weights_by_player(const Experiment& experiment, const Checkpoint& source,
                               const std::string& run) {
  const Json stored = parse_json(source.config), own = parse_json(experiment.resolved);
  NamedTensors all = source.tensors;
  if (experiment.game() == nullptr || value_at(stored, "policies").empty()) return all;
  std::erase_if(all, [](const auto& each) { return each.first.starts_with("policies/"); });
  for (std::size_t i = 0; i < experiment.policies.size(); ++i) {
    const GamePolicy& policy = experiment.policies[i];
    if (policy.is_frozen) continue;
    std::string prefix = stored_prefix(stored, experiment, policy, run);
    if (i == 0 && !prefix.empty()) {
      throw ConfigError(
          fmt::format("the players of policies.{} did not have the main policy in {}; list that "
                      "run's main policy first",
                      policy.name, run));
    }
    if (i == 0) continue;
    for (const auto& [name, tensor] : tensors_within(source.tensors, prefix))
      all[prefix_of_policy(experiment, i) + name] = tensor;
    std::ranges::replace(prefix, '/', '.');
    for (const char* section : {"network", "normalize"}) {
      if (value_at(stored, prefix + section) == own["policies"][policy.name][section]) continue;
      throw ConfigError(fmt::format("policies.{}.{} must be as its players had it in {}",
                                    policy.name, section, run));
    }
  }
  return all;
}

NamedTensors frozen_weights(const Experiment& experiment, const Notice& notice) {
  NamedTensors all;
  for (std::size_t i = 0; i < experiment.policies.size(); ++i) {
    const GamePolicy& policy = experiment.policies[i];
    if (!policy.is_frozen) continue;
    const Checkpoint checkpoint =
        find_weights(RunReader(Path(policy.frozen_run)), policy.frozen_weights, notice);
    const NamedTensors own = tensors_within(
        checkpoint.tensors,
        stored_prefix(parse_json(checkpoint.config), experiment, policy, policy.frozen_run));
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
