#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace troupe {

/// Weights with their partial sums, to draw an index in proportion to its weight. Sums are always
/// made afresh from their parts, so they depend on the weights alone and not on their history.
class SumTree {
 public:
  explicit SumTree(std::size_t size = 0) : leaves_(std::bit_ceil(size)), sums_(2 * leaves_) {}

  double total() const { return sums_[1]; }
  float operator[](std::size_t index) const { return static_cast<float>(sums_[leaves_ + index]); }

  void set(std::size_t index, float weight) {
    std::size_t node = leaves_ + index;
    sums_[node] = weight;
    for (node /= 2; node > 0; node /= 2) sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  }

  /// The index whose share of [0, total) holds `mark`. Its weight is above 0 if the total is.
  std::size_t find(double mark) const {
    std::size_t node = 1;
    while (node < leaves_) {
      node *= 2;
      if (mark >= sums_[node] && sums_[node + 1] > 0) mark -= sums_[node++];
    }
    return node - leaves_;
  }

 private:
  std::size_t leaves_;
  std::vector<double> sums_;
};

}  // namespace troupe
