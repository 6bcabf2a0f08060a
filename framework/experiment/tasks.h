#pragma once

#include "env_section.h"

namespace troupe {

/// An element of the config's "next_tasks". It begins after the round that reaches `start_step`.
struct Task {
  std::int64_t start_step;
  EnvSetup env;
};

/// Each must be able to take the place of `first`.
std::vector<Task> read_next_tasks(const Options& root, const EnvSetup& first,
                                  const Catalog& catalog, const ReadingContext& context);

}  // namespace troupe
