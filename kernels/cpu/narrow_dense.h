// The heads of a network have a few columns, which would leave most of each vector idle.
#pragma once

#include "module.h"

namespace troupe::cpu {

constexpr Index kMostNarrowColumns = std::max<Index>(Lanes<float>::kCount / 2 - 2, 2);

inline bool is_narrow(Index columns, Index other_side) {
  return columns <= kMostNarrowColumns && other_side >= 16;
}

/// Binds a kernel for `dense` in f32 without an activation.
Kernel bind_narrow_dense(const Call& call);

}  // namespace troupe::cpu
