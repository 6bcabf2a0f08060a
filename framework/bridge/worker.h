// Environments in processes that Troupe starts.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "env_setup.h"
#include "json.h"

namespace troupe {

struct WorkerRecipe {
  std::vector<std::string> command;
  Json setup;                  ///< What the worker is told, beside the size of its batch.
  double timeout_seconds = 0;  ///< For a step. To start it has two minutes more.
};

struct WorkerReport {
  EnvSpec spec;
  /// These two are as in `EnvSetup`.
  std::map<std::string, std::string> modules;
  std::string declared_actions;
};

/// Starts a worker with one environment, waits for its spec, and ends it. Throws `Error`.
WorkerReport ask_worker_for_spec(WorkerRecipe recipe);

/// From now on, each batch of `env` is a worker that follows the recipe.
void play_in_workers(EnvSetup& env, WorkerRecipe recipe);

}  // namespace troupe
