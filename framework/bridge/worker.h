// Environments in processes that Troupe starts.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "json.h"
#include "troupe/environment.h"

namespace troupe {

struct WorkerRecipe {
  std::vector<std::string> command;
  Json setup;                  ///< What the worker is told, beside the size of its batch.
  double timeout_seconds = 0;  ///< For a step. To start it has two minutes more.
};

struct WorkerReport {
  EnvSpec spec;
  std::map<std::string, std::string> sources;  ///< As in `EnvSetup`.
};

/// Starts a worker with one environment, waits for its spec, and ends it. Throws `Error`.
WorkerReport ask_worker_for_spec(WorkerRecipe recipe);

std::unique_ptr<EnvBatch> start_worker(const WorkerRecipe& recipe, const EnvSpec& spec, int count);

}  // namespace troupe
