#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "devices.h"
#include "read_experiment.h"
#include "text.h"
#include "troupe/game.h"

namespace troupe::cli {
namespace {

struct Item {
  std::string name, help;
  std::vector<std::pair<std::string, Json>> facts;
  std::vector<Declaration> options;
};

/// Options declare themselves as they are read, so an agent's are found by reading a least config.
/// Its environment stands for an ordinary small task, or else is the first that the agent takes.
std::vector<Declaration> declarations_for(const std::string& agent, const Catalog& known) {
  Catalog catalog = known;
  std::vector<std::string> envs;
  for (const Space& actions : {Space::discrete(2), Space::box({1}, {-1}, {1})}) {
    envs.push_back("a small task with " + to_string(actions));
    catalog.add_env(envs.back(), "", [=](const Options&) {
      return EnvFactory{{Space::box({4}, {-1}, {1}), actions}};
    });
  }
  std::ranges::copy(keys_of(known.envs()), std::back_inserter(envs));
  std::exception_ptr first_refusal;
  for (const std::string& env : envs) {
    const Json least{
        {"env", {{"id", env}}}, {"agent", {{"type", agent}}}, {"stop", {{"steps", 1}}}};
    try {
      return read_experiment(Config::parse(least.dump(), "list"), catalog)->declarations;
    } catch (const ConfigError&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  std::rethrow_exception(first_refusal);
}

bool depends_on_agent(const Declaration& option) {
  const std::string section = option.path.substr(0, option.path.find('.'));
  return option.path != "agent.type" &&
         (section == "agent" || section == "network" || section == "optimizer" ||
          section == "actors" || section == "normalize" || section == "data" ||
          option.path == "stop.epochs");
}

std::vector<Item> agent_items(const Catalog& catalog) {
  std::vector<Item> items;
  for (const auto& [name, entry] : catalog.agents()) {
    items.push_back({name, entry.help, {}, declarations_for(name, catalog)});
    std::erase_if(items.back().options, std::not_fn(depends_on_agent));
  }
  return items;
}

std::vector<Item> general_items(const Catalog& catalog) {
  Item item{"options", "the keys that do not depend on the agent; see also: troupe list agents"};
  item.options = declarations_for(catalog.agents().begin()->first, catalog);
  std::erase_if(item.options, depends_on_agent);
  for (Declaration& option : item.options) {
    if (option.path == "env.id") option.range = "one of " + join(keys_of(catalog.envs()));
  }
  return {item};
}

std::vector<Item> env_items(const Catalog& catalog) {
  std::vector<Item> items;
  for (const auto& [name, entry] : catalog.envs()) {
    ConfigReader reader(Config::parse("{}", name));
    const EnvSpec spec = entry.make(reader.root().section("env").section("options")).spec;
    Item& item = items.emplace_back(Item{name, entry.help, {}, reader.declarations()});
    // A game is shown as its first player sees it.
    const Player first = spec.game ? spec.game->players.front()
                                   : Player{"", spec.observation, spec.action, spec.action_masks};
    std::vector<std::string> players;
    for (const Player& player : spec.game ? spec.game->players : std::vector<Player>())
      players.push_back(player.name);
    item.facts = {{"players", players},
                  {"observation", to_string(first.observation)},
                  {"action", to_string(first.action)},
                  {"action_masks", first.action_masks},
                  {"time_limit", spec.time_limit},
                  {"metrics", spec.metrics}};
  }
  return items;
}

std::vector<Item> op_items(const Catalog& catalog) {
  std::vector<Item> items;
  for (const auto& [name, op] : catalog.ops()->all()) {
    std::vector<std::string> kernels;
    for (const auto& kernel : op.kernels)
      kernels.push_back(kernel.def.device + " " + kernel.def.signature);
    items.push_back({name, op.def.help});
    items.back().facts = {
        {"signature", op.def.signature}, {"attributes", op.def.attributes}, {"kernels", kernels}};
  }
  return items;
}

std::vector<Item> device_items(const Catalog& /*catalog*/) {
  std::vector<Item> items;
  for (const DeviceInfo& device : list_devices())
    items.push_back({device.name, device.description});
  return items;
}

std::string as_json(const std::vector<Item>& items) {
  Json all = Json::array();
  for (const Item& item : items) {
    Json& json = all.emplace_back();
    json["name"] = item.name;
    json["help"] = item.help;
    for (const auto& [name, value] : item.facts) json[name] = value;
    json["options"] = Json::array();
    for (const Declaration& option : item.options) {
      Json& entry = json["options"].emplace_back();
      entry["name"] = option.path;
      entry["default"] = option.fallback.empty() ? Json() : parse_json(option.fallback);
      entry["range"] = option.range;
      entry["help"] = option.help;
      if (!option.condition.empty()) entry["only_if"] = option.condition;
    }
  }
  return all.dump(2) + "\n";
}

/// Empty for a fact that is not worth a line.
std::string fact_text(const Json& fact) {
  if (fact.is_array()) return join(fact.get<std::vector<std::string>>(), "; ");
  if (fact.is_boolean()) return fact.get<bool>() ? "yes" : "";
  return fact.is_string() ? fact.get<std::string>() : fact.dump();
}

std::string as_text(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) {
    text += fmt::format("{}{}: {}\n", text.empty() ? "" : "\n", item.name, item.help);
    for (const auto& [name, fact] : item.facts) {
      if (const std::string shown = fact_text(fact); !shown.empty())
        text += fmt::format("  {:<13} {}\n", name, shown);
    }
    for (const Declaration& option : item.options) {
      text += fmt::format("  {} {} ({})\n      {}{}\n", option.path,
                          option.fallback.empty() ? "is required" : "= " + option.fallback,
                          option.range, option.help,
                          option.condition.empty() ? "" : "; only if " + option.condition);
    }
  }
  return text;
}

}  // namespace

int list(const std::string& topic, bool json, const Catalog& catalog) {
  const std::map<std::string, std::vector<Item> (*)(const Catalog&)> topics{
      {"agents", agent_items},
      {"envs", env_items},
      {"ops", op_items},
      {"devices", device_items},
      {"options", general_items}};
  const auto found = topics.find(topic);
  if (found == topics.end()) {
    throw ConfigError(
        fmt::format("there is no list of \"{}\"{}", topic, suggest(topic, keys_of(topics))));
  }
  const std::vector<Item> items = found->second(catalog);
  print_result(json ? as_json(items) : as_text(items));
  return 0;
}

}  // namespace troupe::cli
