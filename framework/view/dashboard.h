#pragma once

#include <chrono>

#include "http_server.h"
#include "run_set.h"

namespace troupe {

/// The pages of `troupe watch`. The paths are private to its own script, and none names a file:
///   /api/runs                          every group and run, and how their configs differ
///   /api/run/ID                        one run's actors and config
///   /api/curves/steps|seconds/ID,ID    every curve of up to eight groups
class Dashboard {
 public:
  explicit Dashboard(std::vector<Path> paths) : runs_(std::move(paths)) {}

  std::size_t run_count() const { return runs_.runs().size(); }
  std::optional<Page> page_at(std::string_view path);

 private:
  RunSet runs_;
  std::chrono::steady_clock::time_point refreshed_;
};

}  // namespace troupe
