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

/// The spaces that a run has recorded, if it has.
std::optional<wire::Hello> read_hello(const Options& env, bool apply);
/// Records them, unless their bounds are so many that the run's config would be too large.
void record_hello(const Options& env, const wire::Hello& hello);

/// Waits for the first simulator, unless the config has what it would say.
EnvSetup read_external_env(const std::string& id, const Options& options,
                           const ReadingContext& context);

/// Gives what moves an environment into subprocesses, which are Troupe's own executable with
/// `plugins` loaded. The environment's options must have been read.
std::function<void(EnvSetup&)> isolator(const Options& options,
                                        const std::vector<std::string>& plugins,
                                        const ReadingContext& context);
/// The argument with which that executable is an environment process.
constexpr std::string_view kEnvProcessFlag = "--serve-environments";

/// Declares the keys of the kinds that `id` is not, so that giving one is an error that says why.
void declare_other_kinds(const std::string& id, const Options& options);
/// The keys within "env" that mean nothing to `id`, or describe another environment.
std::vector<std::string> keys_not_for(const std::string& id);

}  // namespace troupe
