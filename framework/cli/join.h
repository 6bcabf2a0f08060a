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

/// Runs a rank above 0 as a worker of rank 0. It trusts the code that its own config loads.
int join_rank_zero(const ClusterArguments& arguments, const Experiment& experiment, Catalog catalog,
                   const Ranks& ranks);

}  // namespace troupe::cli
