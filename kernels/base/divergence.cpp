#include "divergence.h"

#include <cmath>

namespace troupe {

bool all_finite(std::span<const float> all) {
  constexpr std::size_t kRun = 16;  // of a fixed length and with no branch, so that it vectorises
  const float* values = all.data();
  std::size_t size = all.size();
  int faults = 0;
  for (; size >= kRun; size -= kRun, values += kRun) {
    for (std::size_t i = 0; i < kRun; ++i) faults |= std::isfinite(values[i]) ? 0 : 1;
  }
  for (std::size_t i = 0; i < size; ++i) faults |= std::isfinite(values[i]) ? 0 : 1;
  return faults == 0;
}

}  // namespace troupe
