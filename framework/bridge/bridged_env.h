// The config's "env" section, where the environments are in other processes.
#pragma once

#include "env_setup.h"
#include "reading_context.h"
#include "wire.h"

namespace troupe {

/// The default of env.max_restarts for environments in other processes.
constexpr std::int64_t kUsualRestarts = 10;

constexpr std::string_view kGymnasiumPrefix = "gymnasium:";
constexpr std::string_view kExternalPrefix = "external:";
bool has_prefix(std::string_view id, std::string_view prefix);
/// "gymnasium:", "pettingzoo:" or "openspiel:". Empty unless Python runs the environment.
std::string_view python_prefix_of(std::string_view id);

/// Reads the spaces that a run recorded in "hello", if any. Without `apply`, the key is refused.
std::optional<wire::Hello> read_hello(const Options& env, bool apply);
/// Records the spaces, unless they have so many bounds that the run's config would be too large.
void record_hello(const Options& env, const wire::Hello& hello);

/// Waits for the first simulator to give its spaces, unless the config already records them.
EnvSetup read_external_env(const std::string& id, const Options& options,
                           const ReadingContext& context);

/// Returns a function that moves an environment into environment processes, which run Troupe's own
/// executable with `plugins` loaded. The environment's options must have been read.
std::function<void(EnvSetup&)> isolator(const Options& options,
                                        const std::vector<std::string>& plugins,
                                        const ReadingContext& context);
/// The flag that makes Troupe's executable run as an environment process.
constexpr std::string_view kEnvProcessFlag = "--serve-environments";

/// Declares the keys of other kinds of environment, so that giving one is an error that says why.
void declare_other_kinds(const std::string& id, const Options& options);
/// The keys within "env" that mean nothing to `id`, or describe another environment.
std::vector<std::string> keys_not_for(const std::string& id);

}  // namespace troupe
