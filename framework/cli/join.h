// What train and resume share with join.
#pragma once

#include "commands.h"
#include "experiment.h"
#include "job.h"
#include "training.h"

namespace troupe::cli {

/// Listens, if the arguments ask for that.
std::optional<WorkerListener> start_listening(const ClusterArguments& arguments,
                                              const Experiment& experiment, const Job& job);

/// Runs a rank that does not learn as a worker. It trusts the code that its own config loads.
int join_own_job(const ClusterArguments& arguments, const Experiment& experiment, Catalog catalog,
                 const Job& job);

}  // namespace troupe::cli
