// Binary weights (Rastegari et al. 2016), for every device. Weights are a [fan-in, filters] matrix,
// and a filter's binary form is its signs times the mean of its magnitudes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace troupe::math {

/// Gives each filter's scale. The sums are doubles, in which equal floats add up exactly, so
/// binarizing a second time changes no bit.
template <class T>
void find_scales(std::span<const T> weights, std::span<double> scales) {
  const std::size_t filters = scales.size(), fan_in = weights.size() / filters;
  std::ranges::fill(scales, 0);
  for (std::size_t row = 0; row < fan_in; ++row) {
    for (std::size_t j = 0; j < filters; ++j) scales[j] += std::abs(weights[row * filters + j]);
  }
  for (double& scale : scales) scale /= static_cast<double>(fan_in);
}

constexpr std::int64_t packed_bytes(std::int64_t weights) { return (weights + 7) / 8; }

/// Packed signs have a bit for each weight, lowest first, which is set for a negative one.
template <class T>
constexpr T unpacked(const std::uint8_t* signs, std::int64_t index, T scale) {
  return (signs[index / 8] >> index % 8 & 1) != 0 ? -scale : scale;
}

}  // namespace troupe::math
