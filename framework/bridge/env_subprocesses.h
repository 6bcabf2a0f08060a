// Environments in processes that Troupe starts.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "env_setup.h"
#include "json.h"

namespace troupe {

struct EnvProcessRecipe {
  std::vector<std::string> command;
  Json setup;  ///< What the environment process is told, beside the size of its batch.
  double timeout_seconds = 0;  ///< The limit for one step. Starting may take two minutes more.
};

struct EnvProcessReport {
  EnvSpec spec;
  /// These three are as in `EnvSetup`.
  std::map<std::string, std::string> modules;
  std::string declared_actions;
  int vector_size = 0;
  bool is_vector = false;
  bool may_pause = false;  ///< Set if a debugger may hold a step for any time.
};

/// Starts an environment process with one environment, waits for its spec, and ends it. Throws
/// `Error`.
EnvProcessReport ask_process_for_spec(EnvProcessRecipe recipe);

/// From now on, each batch of `env` is an environment process that follows the recipe.
void play_in_subprocesses(EnvSetup& env, EnvProcessRecipe recipe);

}  // namespace troupe
