// Finds the runs of calls that can go through a batch together, a few rows at a time. What they
// pass to each other then stays in the cache, and threads can share the rows.
#pragma once

#include <memory>

#include "op_registry.h"
#include "row_split.h"

namespace troupe {

/// One such run. Its sizes depend on the graph alone, so no result depends on the threads.
struct Region {
  /// Sets `tile_rows` and `shards`, from the members before them.
  void choose_tiles(std::int64_t calls);

  std::int64_t rows = 0;
  double cost = 0;
  std::size_t reused_bytes = 0;  ///< Of the weights and sums that every tile works on.
  std::size_t row_bytes = 0;     ///< For the values that exist for only one tile at a time.
  const RegisteredOp* add = nullptr;

  std::int64_t tile_rows = 0;
  int shards = 1;  ///< Each is a run of tiles with its own sums, which are added in order.
};

/// A call, as the search for regions sees it.
struct TilingStep {
  struct Source {
    int step = -1;          ///< -1 if nothing in the phase computes it.
    bool is_whole = false;  ///< Whether the input is all of that result.
  };

  const RegisteredOp* op;
  Call call;
  std::vector<Source> sources;
  std::optional<RowSplit> split;
  std::shared_ptr<Region> region;  ///< Null outside regions.
};

/// Of a product or a convolution; for other ops, the elements of the result.
double multiply_adds(const Op& op, const Call& call);

/// Sets `split` and `region`, and gives an order for the steps in which each region is one run.
std::vector<int> find_regions(std::vector<TilingStep>& steps);

}  // namespace troupe
