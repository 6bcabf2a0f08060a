// What a learner tells a new worker: its config, and what that resolved to on its own machine.
#pragma once

#include "experiment.h"

namespace troupe {

/// Throws `ConfigError` if workers cannot serve this experiment.
std::string worker_config_of(const Experiment& experiment);

/// The worker's own experiment, with `actors` actors. It loads no plug-in, and only the Python
/// modules that `context` permits. Throws `ConfigError` if a plug-in, the spaces or the network are
/// not the learner's.
ExperimentPtr accept_worker_config(std::string_view worker_config, const Catalog& catalog,
                                   int actors, const ReadingContext& context);

/// These list the code that an experiment loads, for a worker that was given the same config.
std::vector<std::string> plugins_of(const Experiment& experiment);
Permits permits_of(const Experiment& experiment);

}  // namespace troupe
