#pragma once

#include <algorithm>
#include <atomic>

#include "sharing.h"
#include "simd.h"

namespace troupe::cpu {

/// Set when the module is loaded.
inline std::atomic<Share> share = nullptr;

/// Calls `body(begin, end)` for runs that cover `count` independent items. Other threads may take
/// some if `cost`, in multiply-adds or their like, is worth it.
template <class Body>
void in_parallel(Index count, Index cost, Body body) {
  constexpr Index kCostOfPart = 2'000'000;
  const Index parts = std::min({count, cost / kCostOfPart, Index{SharedWork::kMostParts}});
  if (parts < 2) return body(0, count);
  const auto run = [&](int part, int) { body(count * part / parts, count * (part + 1) / parts); };
  share.load(std::memory_order_relaxed)({static_cast<int>(parts), run});
}

}  // namespace troupe::cpu
