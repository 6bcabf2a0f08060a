// What train and resume share with join.
#pragma once

#include "commands.h"
#include "experiment.h"
#include "launcher.h"
#include "training.h"

namespace troupe::cli {

/// Listens, if the arguments ask for that.
std::optional<WorkerListener> start_listening(const ClusterArguments& arguments,
                                              const Experiment& experiment, const Ranks& ranks);

/// The whole life of a rank above 0. It trusts what its own copy of the config loads.
int join_rank_zero(const ClusterArguments& arguments, const Experiment& experiment, Catalog catalog,
                   const Ranks& ranks);

}  // namespace troupe::cli
