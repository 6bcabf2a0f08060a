#pragma once

#include <memory>

#include "op_registry.h"
#include "row_split.h"

namespace troupe {

struct Fork;
struct Region;

/// A call, as the searches for regions and for forks see it.
struct PhaseStep {
  struct Source {
    int step = -1;          ///< -1 if nothing in the phase computes it.
    bool is_whole = false;  ///< Whether the input is all of that result.
  };

  const RegisteredOp* op;
  Call call;
  std::vector<Source> sources;
  std::optional<RowTiling> split;
  std::shared_ptr<Region> region;  ///< Null outside regions.
  std::optional<unsigned> lane;    ///< 0 or 1.
  std::shared_ptr<Fork> fork;      ///< Null outside forks.
};

inline double multiply_adds(const Op& op, const Call& call) {
  return op.multiply_adds != nullptr ? op.multiply_adds(call)
                                     : static_cast<double>(call.output.size());
}

/// Estimates a step's cost in multiply-adds. Writing an element counts as several.
inline double cost_of(const PhaseStep& step) {
  return multiply_adds(step.op->def, step.call) + 4 * static_cast<double>(step.call.output.size());
}

}  // namespace troupe
