// Options declare themselves as they are read, so the schema comes from reading sample configs.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.h"
#include "option_schema.h"
#include "read_experiment.h"

namespace troupe::cli {
namespace {

constexpr const char* kSampleTask = "a sample task";

void append(std::vector<Declaration>& all, const std::vector<Declaration>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

/// Also those of schedules, which are declared only when one is given.
std::vector<Declaration> with_schedules(const Config& config, const Catalog& catalog) {
  std::vector<Declaration> options = declared_options(config, catalog);
  for (const Declaration& option : std::vector(options)) {
    if (option.kind.form != ValueKind::Form::schedule) continue;
    Config scheduled = config;
    scheduled.set(option.path + R"(={"schedule": "linear"})");
    for (Declaration& part : declared_options(scheduled, catalog)) {
      if (!part.path.starts_with(option.path + ".")) continue;
      part.fallback.clear();  // it depends on the rest of the config
      options.push_back(std::move(part));
    }
  }
  return options;
}

std::vector<Declaration> options_with(const std::string& agent, const Catalog& known) {
  const Space vector = Space::box({4}, {-1}, {1});
  const Space image = Space::box({84, 84, 1}, {0}, {255}, DType::u8);
  std::vector<Declaration> options;
  for (const EnvSpec& spec :
       {EnvSpec{vector, Space::discrete(2)}, EnvSpec{vector, vector},
        EnvSpec{.observation = image, .action = Space::discrete(2), .action_masks = true}}) {
    Catalog catalog = known;
    catalog.add_env(kSampleTask, "", [=](const Options&) { return EnvFactory{spec}; });
    Config config = Config::parse(R"({"stop": {"steps": 1}})", "schema");
    config.set(std::string("env.id=") + kSampleTask);
    config.set("agent.type=" + agent);
    append(options, with_schedules(config, catalog));
    config.set(
        R"(network={"type": "layers", "layers": [{"type": "binary_conv"}, {"type": "max_pool"},
        {"type": "op", "op": "relu", "variables": [{}]}, {"type": "dense"}]})");
    append(options, declared_options(config, catalog));
  }
  return options;
}

std::vector<Declaration> options_of_env(const std::string& id, const Catalog& catalog) {
  Config config = Config::parse("{}", "schema");
  config.set("env.id=" + Json(id).dump());
  std::vector<Declaration> options = declared_options(config, catalog);
  std::erase_if(options,
                [](const Declaration& each) { return !each.path.starts_with("env.options."); });
  return options;
}

/// Applies `schema` to the section when its `key` has this value.
Json only_with(const char* section, const char* key, const std::string& value, const Json& schema) {
  Json rule;
  rule["if"]["required"] = {section};
  Json& condition = rule["if"]["properties"][section];
  condition["required"] = {key};
  condition["properties"][key]["const"] = value;
  rule["then"]["properties"][section] = schema;
  return rule;
}

}  // namespace

int schema(const Catalog& catalog) {
  using Form = ValueKind::Form;
  std::vector<Declaration> all{
      {.path = "$schema", .help = "where an editor finds this schema", .kind = {Form::text}},
      {.path = "extends",
       .help = "configs to start from, relative to this file",
       .kind = {Form::paths}},
      {.path = "env.options", .help = "the environment's own", .kind = {Form::object}}};
  all.push_back({.path = "next_tasks.0.start_step",
                 .help = "the step of the run at which it begins",
                 .kind = {Form::integer, {1}}});
  all.push_back({.path = "next_tasks.0.start_return",
                 .help = "it also begins once the last 100 episodes average this",
                 .kind = {Form::number}});
  Json rules = Json::array();
  for (const auto& [type, entry] : catalog.agents()) {
    const std::vector<Declaration> options = options_with(type, catalog);
    rules.push_back(only_with("agent", "type", type, schema_of(options)["properties"]["agent"]));
    append(all, options);
  }
  Json ids = Json::array();
  for (const auto& [id, entry] : catalog.envs()) {
    Json env = schema_of(options_of_env(id, catalog))["properties"]["env"];
    env["properties"]["options"]["additionalProperties"] = false;
    env.erase("additionalProperties");
    rules.push_back(only_with("env", "id", id, env));
    ids.push_back(id);
  }

  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
              {"title", "A Troupe experiment"}};
  schema.update(schema_of(all));
  schema["type"] = "object";
  schema["properties"]["threads"].erase("default");  // it is this machine's
  // The leaves of a Dict or Tuple have names of their own.
  schema["properties"]["data"]["properties"]["features"]["additionalProperties"] = {
      {"type", {"null", "string"}}};
  Json& id = schema["properties"]["env"]["properties"]["id"];
  id.erase("enum");
  id["anyOf"] = {{{"enum", ids}}, {{"pattern", "^(gymnasium|pettingzoo|openspiel|external):."}}};
  Json& task = schema["properties"]["next_tasks"]["items"];
  task["properties"]["env"] = {{"$ref", "#/properties/env"}};
  task["required"] = Json::array({"env"});
  rules.push_back(parse_json(R"({"if": {"required": ["extends"]}, "else": {
      "required": ["env", "agent", "stop"],
      "properties": {"env": {"type": "object", "required": ["id"]},
                     "agent": {"type": "object", "required": ["type"]},
                     "stop": {"type": "object", "minProperties": 1}}}})"));
  schema["allOf"] = rules;
  print_result(json_text(schema, 2) + "\n");
  return 0;
}

}  // namespace troupe::cli
