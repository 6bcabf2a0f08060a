#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace troupe {

/// Weights with their partial sums, to draw an index in proportion to its weight. Sums are always
/// made afresh from their parts, so they depend on the weights alone and not on their history. It
/// grows with the indices that are set.
class SumTree {
 public:
  double total() const { return sums_[1]; }
  float operator[](std::size_t index) const {
    return index < leaves_ ? static_cast<float>(sums_[leaves_ + index]) : 0;
  }

  void set(std::size_t index, float weight) {
    while (index >= leaves_) grow();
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
  /// The tree so far becomes the left half of one twice as large, which changes no sum.
  void grow() {
    std::vector<double> larger(4 * leaves_);
    for (std::size_t level = 1; level <= leaves_; level *= 2)
      std::copy_n(&sums_[level], level, &larger[2 * level]);
    larger[1] = sums_[1];
    sums_.swap(larger);
    leaves_ *= 2;
  }

  std::size_t leaves_ = 1;
  std::vector<double> sums_ = std::vector<double>(2);
};

}  // namespace troupe
