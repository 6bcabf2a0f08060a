// The variables of binary layers, and their packed form.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "trace.h"

namespace troupe {

/// The offsets of the variables whose exact values a graph reads, and not only their packed form.
std::set<std::size_t> exactly_read(const Trace& trace);

/// The inputs of the op unpack_signs.
struct PackedWeights {
  static PackedWeights of(std::span<const float> weights, std::int64_t filters);
  /// Expands the signs and scales into `weights`, which must have the matching size.
  void unpack(std::span<float> weights) const;

  std::vector<std::uint8_t> signs;
  std::vector<float> scales;
};

}  // namespace troupe
