// Environments in processes that Troupe starts.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "env_setup.h"
#include "json.h"
#include "wire.h"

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
  bool judges_goals = true;
};

/// Starts an environment process with one environment, waits for its spec, and ends it. Throws
/// `Error`.
EnvProcessReport ask_process_for_spec(EnvProcessRecipe recipe);

/// An environment process that does another job than to play. Its functions block, and throw
/// `Error`.
class HelperProcess {
 public:
  explicit HelperProcess(EnvProcessRecipe recipe);
  ~HelperProcess();

  const EnvSpec& spec() const;
  void send(const wire::Message& message);
  /// The body of its next message, valid until the next call.
  std::span<const std::byte> receive();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// From now on, each batch of `env` is an environment process that follows the recipe.
void play_in_subprocesses(EnvSetup& env, EnvProcessRecipe recipe);

}  // namespace troupe
