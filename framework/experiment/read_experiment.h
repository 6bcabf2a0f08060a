#pragma once

#include "catalog.h"
#include "experiment.h"

namespace troupe {

/// Throws `ConfigError`, naming the file and the key. It allocates nothing large, and starts an
/// environment only if another process must be asked for its spaces. With `only_role`, the model
/// has only the variables that this role uses.
ExperimentPtr read_experiment(const Config& config, const Catalog& catalog,
                              const ReadingContext& context = {},
                              const std::optional<Role>& only_role = {});

/// The options that reading the config declares, up to its first fault. No graph is built.
std::vector<Declaration> declared_options(const Config& config, const Catalog& catalog);

}  // namespace troupe
