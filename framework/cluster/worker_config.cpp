#include "worker_config.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <nlohmann/json.hpp>

#include "delivery_codec.h"
#include "gymnasium_env.h"
#include "learning_kind.h"
#include "machine.h"
#include "memory_estimate.h"
#include "provenance.h"
#include "read_experiment.h"
#include "text.h"
#include "wire.h"

namespace troupe {
namespace {

/// A digest of everything that the byte layout of a snapshot or a delivery depends on.
std::uint64_t digest_of_shapes(const Experiment& experiment) {
  const Model& model = experiment.model;
  std::string text = fmt::format("{} {}", model.traits.rollout_steps, model.learns_from_log_probs);
  for (const Variable& variable : model.layout.variables())
    text += variable.name + to_string(variable.type());
  for (const Column& column : model.seen) text += column.name + to_string(column.row);
  for (std::size_t i = 1; i < experiment.policies.size(); ++i)
    text += std::to_string(digest_of_shapes(experiment.of_policy(i)));
  return XXH3_64bits(text.data(), text.size());
}

std::map<std::string, std::string> sources_of(const Experiment& experiment) {
  std::map<std::string, std::string> sources;
  for (const EnvSetup* env : experiment.all_envs()) {
    for (const auto& [module, file] : env->modules) sources[module] = digest_of_file(file);
  }
  return sources;
}

void require_same_spaces(const EnvSetup& env, const std::string& hello) {
  try {
    wire::Hello{env.spec()}.require_like(
        wire::Hello::read({wire::Kind::hello, std::as_bytes(std::span(hello))}));
  } catch (const Error& error) {
    throw ConfigError(fmt::format("{} differs on this worker: {}", env.id, error.what()));
  }
}

void require_same_plugins(const Json& wanted, const Catalog& catalog) {
  for (const Json& plugin : wanted) {
    const std::string name = plugin.at("name");
    const auto own = std::ranges::find(catalog.plugins, name,
                                       [](const Path& file) { return file.filename().string(); });
    if (own == catalog.plugins.end()) {
      throw ConfigError(fmt::format(
          "the config needs the plug-in {}; if you trust it, join with --plugin and a copy of it",
          name));
    }
    if (plugin.at("digest") != digest_of_file(*own)) {
      throw ConfigError(
          fmt::format("the plug-in {} is not the same file as the learner's; copy that one", *own));
    }
  }
}

Config config_of(const Json& given, int actors) {
  for (auto member = given.begin(); member != given.end(); ++member) {
    if (same_name(member.key(), "extends"))
      throw ConfigError("the learner's config names another file");
  }
  Config config = Config::parse(given.dump(), "the learner's config");
  config.changed_by = "for this worker";
  config.set(fmt::format("actors.count={}", actors));
  config.set("evaluation=null");  // only the learner evaluates
  return config;
}

ExperimentPtr accept_parsed(const Json& worker_config, const Catalog& catalog, int actors,
                            const ReadingContext& context) {
  require_same_plugins(worker_config.at("plugins"), catalog);
  ExperimentPtr experiment =
      read_experiment(config_of(worker_config.at("config"), actors), catalog, context);
  if (!kind_of(*experiment).plays()) throw ConfigError("the learner's agent does not play");
  for (std::int64_t task = 0; task < experiment->tasks(); ++task) {
    require_same_spaces(experiment->env_of(task), worker_config.at("spaces").at(task));
  }
  for (const auto& [module, digest] : sources_of(*experiment)) {
    if (worker_config.at("sources").value(module, digest) == digest) continue;
    throw ConfigError(fmt::format(
        "the Python module {} is not the same file as the learner's; copy that one", module));
  }
  if (worker_config.at("shapes") != digest_of_shapes(*experiment)) {
    throw ConfigError(
        "the config gives another network on this worker, so the two builds must differ");
  }
  const double bytes = MemoryEstimate(*experiment, actors).actor * actors;
  if (bytes > static_cast<double>(usable_memory_bytes())) {
    throw ConfigError(fmt::format("{} actors need about {:.1f} GiB of memory; lower --actors",
                                  actors, bytes / (1 << 30)));
  }
  return experiment;
}

}  // namespace

std::string worker_config_of(const Experiment& experiment) {
  if (!kind_of(experiment).plays())
    throw ConfigError("--listen needs an agent that plays, and this one reads recorded steps");
  if (experiment.model.env.fixed_batch) {
    throw ConfigError(
        "--listen is not for external: environments, whose simulators connect by themselves");
  }
  if (std::max(most_delivery_bytes(experiment), most_credits_bytes(experiment)) > std::size_t{1}
                                                                                      << 30) {
    throw ConfigError(
        "--listen: a rollout or a snapshot could be over the limit of 1 GiB; lower "
        "actors.envs_each or "
        "agent.rollout_steps, or shrink the network");
  }
  Json worker_config{{"config", Json::parse(experiment.resolved)},
                     {"shapes", digest_of_shapes(experiment)},
                     {"sources", sources_of(experiment)},
                     {"plugins", Json::array()}};
  for (std::int64_t task = 0; task < experiment.tasks(); ++task) {
    worker_config["spaces"].push_back(wire::Hello{experiment.env_of(task).spec()}.text());
  }
  for (const Path file : plugins_of(experiment)) {
    worker_config["plugins"].push_back(
        {{"name", file.filename().string()}, {"digest", digest_of_file(file)}});
  }
  return json_text(worker_config);
}

ExperimentPtr accept_worker_config(std::string_view worker_config, const Catalog& catalog,
                                   int actors, const ReadingContext& context) {
  try {
    return accept_parsed(parse_json(worker_config), catalog, actors, context);
  } catch (const Json::exception& error) {
    throw ConfigError(fmt::format("the learner's config is malformed: {}", error.what()));
  }
}

std::vector<std::string> plugins_of(const Experiment& experiment) {
  return Json::parse(experiment.resolved).at("plugins");
}

Permits permits_of(const Experiment& experiment) {
  const Json config = Json::parse(experiment.resolved);
  Permits permits;
  for (std::int64_t task = 0; task < experiment.tasks(); ++task) {
    const std::string& id = experiment.env_of(task).id;
    if (python_prefix_of(id).empty()) continue;
    const Json& env = (task == 0 ? config : config.at("next_tasks").at(task - 1)).at("env");
    std::ranges::move(python_modules(id.substr(python_prefix_of(id).size()), env.at("wrappers")),
                      std::back_inserter(permits.modules));
    for (const Json& folder : env.at("python_path")) permits.python_path.push_back(folder);
  }
  return permits;
}

}  // namespace troupe
