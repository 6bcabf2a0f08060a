// The config's "env" section, where the environments are in other processes.
#pragma once

#include "env_setup.h"
#include "json.h"

namespace troupe {

using Notice = std::function<void(const std::string&)>;

/// What the operator of this process lets a config from elsewhere load.
struct Permits {
  std::vector<std::string> modules;      ///< Python's, each with its submodules.
  std::vector<std::string> python_path;  ///< In place of the config's.
};

/// What reading a config needs from its caller, since that can mean waiting for another process.
struct ReadingContext {
  Notice notice = [](const std::string&) {};  ///< Kept, and called from any thread.
  std::function<bool()> should_stop;          ///< Once it is true, a wait throws `Error`.
  bool plays = true;   ///< If not, the spaces that a run recorded will do, and nothing is started.
  bool draws = false;  ///< Whether workers send a picture with every step.
  std::optional<Permits> permits;  ///< If set, the config itself is not trusted to load anything.
};

constexpr std::string_view kGymnasiumPrefix = "gymnasium:";
constexpr std::string_view kExternalPrefix = "external:";
bool has_prefix(std::string_view id, std::string_view prefix);

/// Those that the Python worker would import for an id, without its prefix, and for env.wrappers
/// other than Gymnasium's own.
std::vector<std::string> python_modules(const std::string& name, const Json& wrappers);

/// Asks a Python worker for the spaces.
EnvSetup read_gymnasium_env(const std::string& id, const Options& options,
                            const ReadingContext& context);

/// Waits for the first simulator, unless the config has what it would say.
EnvSetup read_external_env(const std::string& id, const Options& options,
                           const ReadingContext& context);

/// For an environment that Troupe's own executable has once it has loaded `plugins`.
EnvSetup read_isolated_env(const std::string& id, const EnvSpec& spec, const Options& options,
                           const std::vector<std::string>& plugins, const ReadingContext& context);
/// The argument with which that executable is a worker.
constexpr std::string_view kWorkerFlag = "--serve-environments";

/// Declares the keys of the kinds that `id` is not, so that giving one is an error that says why.
void declare_other_kinds(const std::string& id, const Options& options);
/// The keys within "env" that mean nothing to `id`, or describe another environment.
std::vector<std::string> keys_not_for(const std::string& id);

}  // namespace troupe
