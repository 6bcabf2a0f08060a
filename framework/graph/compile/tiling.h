// Finds the runs of calls that can go through a batch together, a few rows at a time. What they
// pass to each other then stays in the cache, and threads can share the rows.
#pragma once

#include <memory>

#include "phase_step.h"

namespace troupe {

/// One such run. Its sizes depend on the graph alone, so no result depends on the threads.
struct Region {
  /// Sets `tile_rows` and `shards`, from the members before them.
  void choose_tiles(std::int64_t calls);

  std::int64_t rows = 0;
  double cost = 0;
  std::size_t reused_bytes = 0;  ///< The size of the weights and sums that every tile uses.
  std::size_t row_bytes = 0;     ///< The bytes per row of values that live for only one tile.
  const RegisteredOp* add = nullptr;

  std::int64_t tile_rows = 0;
  int shards = 1;  ///< A shard is a run of tiles with its own sums. These are added in order.
};

/// Sets `split` and `region`, and gives an order for the steps in which each region is one run.
std::vector<int> find_regions(std::vector<PhaseStep>& steps);

}  // namespace troupe
