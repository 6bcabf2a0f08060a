#pragma once

#include "env_section.h"

namespace troupe {

/// An element of the config's "next_tasks". It begins after the round that reaches `start_step`,
/// or in which the last 100 episodes of the task before average `start_return`. One at least is
/// set.
struct Task {
  std::optional<std::int64_t> start_step;
  std::optional<double> start_return;
  EnvSetup env;
};

/// Reads "next_tasks". A policy for `first` must be able to play each task's environment.
std::vector<Task> read_next_tasks(const Options& root, const EnvSetup& first,
                                  const Catalog& catalog, const ReadingContext& context);

}  // namespace troupe
