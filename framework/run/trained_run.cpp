#include "trained_run.h"

#include <fmt/core.h>

#include "spelling.h"

namespace troupe {
namespace {

Checkpoint find_checkpoint(const RunReader& run, const std::string& weights, const Notice& notice) {
  if (weights == "best") {
    if (std::filesystem::exists(run.checkpoint_path("best"))) {
      return read_checkpoint(run.checkpoint_path("best"));
    }
    throw ConfigError(
        run.path().string() +
        " has no best checkpoint; training keeps one if evaluation.every_steps is set");
  }
  std::optional<Checkpoint> newest = run.newest_checkpoint(notice);
  if (!newest) throw Error(run.path().string() + " has no checkpoint yet");
  return std::move(*newest);
}

}  // namespace

TrainedRun TrainedRun::load(const Path& folder, const std::string& weights,
                            const std::optional<std::string>& env_id, const Catalog& catalog,
                            const Notice& notice) {
  const RunReader run(folder);
  Config config = run.config();
  ExperimentPtr experiment = read_experiment(config, catalog);
  if (env_id && !same_name(*env_id, experiment->model.env.id)) {
    config.set("env.id=" + *env_id);
    config.set("env.options=null");
    config.set("env.time_limit=null");
    experiment = read_experiment(config, catalog);
  }
  return {experiment, find_checkpoint(run, weights, notice)};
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
