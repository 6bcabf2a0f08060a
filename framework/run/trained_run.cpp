#include "trained_run.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bridged_env.h"
#include "direction.h"
#include "spelling.h"

namespace troupe {
namespace {

Checkpoint find_checkpoint(const RunReader& run, const std::string& weights, const Notice& notice) {
  if (weights == "best") {
    if (std::filesystem::exists(run.checkpoint_path("best"))) {
      return read_checkpoint(run.checkpoint_path("best"));
    }
    throw ConfigError(run.path().string() +
                      " has no best checkpoint; there is one once an evaluation has ended, which "
                      "needs evaluation.every_steps");
  }
  std::optional<Checkpoint> newest = run.newest_checkpoint(notice);
  if (!newest)
    throw ConfigError(run.path().string() +
                      " has no checkpoint yet; checkpoint.every_seconds sets when one comes");
  if (weights == "swa" && !WeightAverage::take_over(newest->tensors)) {
    throw ConfigError(fmt::format(
        "{} has no averaged weights at step {}; they begin with an update after swa.start_step",
        run.path().string(), newest->steps));
  }
  return std::move(*newest);
}

void keep_only_task(Config& config, const Checkpoint& checkpoint, std::int64_t task) {
  const Json later = parse_json(checkpoint.config).value("next_tasks", Json::array());
  if (task > std::ssize(later))
    throw Error("the checkpoint is in a task that its config does not have");
  if (task > 0) config.set("env=" + later[task - 1].value("env", Json()).dump());
  if (!later.empty()) config.set("next_tasks=null");
}

}  // namespace

void require_same_network(const std::string& trained, const Experiment& experiment,
                          const Path& run) {
  std::vector<std::string> changed = differences(trained, experiment.resolved);
  std::erase(changed, "network.initial_std");
  if (const auto key = first_within(changed, experiment.weight_keys())) {
    throw ConfigError(
        fmt::format("{} differs from what the weights of {} were trained with; give it the value "
                    "in that run's config.json",
                    *key, run.string()));
  }
}

TrainedRun TrainedRun::load(const Path& folder, const std::string& weights, const Changes& changes,
                            const Catalog& catalog, const ReadingContext& context) {
  const RunReader run(folder);
  Config config = run.config();
  Checkpoint checkpoint = find_checkpoint(run, weights, context.notice);
  const Role role = role_in(checkpoint.tensors, changes.task);
  keep_only_task(config, checkpoint, role.task);
  const auto read_changed = [&] {
    for (const std::string& setting : changes.settings) config.set(setting);
    return read_experiment(config, catalog, context, role);
  };
  const std::optional<std::string>& env_id = changes.env_id;
  ExperimentPtr experiment =
      env_id ? read_experiment(config, catalog, context, role) : read_changed();
  if (env_id) {
    if (!same_name(*env_id, experiment->model.env.id)) {
      config.set("env.id=" + *env_id);
      for (const std::string& key : keys_not_for(*env_id)) config.set("env." + key + "=null");
    }
    const ExperimentPtr own = std::exchange(experiment, read_changed());
    if (own->model.env.describe_spaces() != experiment->model.env.describe_spaces()) {
      throw ConfigError(
          fmt::format("{} has {}, but the policy was trained for {}", experiment->model.env.id,
                      experiment->model.env.describe_spaces(), own->model.env.describe_spaces()));
    }
  }
  require_same_network(checkpoint.config, *experiment, folder);
  return {experiment, std::move(checkpoint)};
}

void TrainedRun::load_into(VariableStore& store) const {
  try {
    store.import_variables(checkpoint.tensors);
  } catch (const Error& error) {
    throw ConfigError(
        fmt::format("the checkpoint does not fit {}: {}", experiment->model.env.id, error.what()));
  }
}

}  // namespace troupe
