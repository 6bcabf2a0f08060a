// Environments in processes that Troupe starts.
#pragma once

#include <nlohmann/json.hpp>

#include "json.h"
#include "troupe/environment.h"

namespace troupe {

struct WorkerRecipe {
  std::vector<std::string> command;
  Json setup;                  ///< What the worker is told, beside the size of its batch.
  double timeout_seconds = 0;  ///< For a step. To start it has two minutes more.
};

/// Starts a worker with one environment, waits for its spec, and ends it. Throws `Error`.
EnvSpec ask_worker_for_spec(WorkerRecipe recipe);

std::unique_ptr<EnvBatch> start_worker(const WorkerRecipe& recipe, const EnvSpec& spec, int count);

}  // namespace troupe
