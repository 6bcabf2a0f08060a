#pragma once

#include "env_section.h"

namespace troupe {

/// An element of the config's "next_tasks". It begins after the round that reaches `start_step`.
struct Task {
  std::int64_t start_step;
  EnvSetup env;
};

/// Reads "next_tasks". A policy for `first` must be able to play each task's environment.
std::vector<Task> read_next_tasks(const Options& root, const EnvSetup& first,
                                  const Catalog& catalog, const ReadingContext& context);

}  // namespace troupe
