#pragma once

#include <vector>

#include "host_tensor.h"

namespace troupe {

/// Unit-free normalisation puts no input and no return that training has seen beyond these.
constexpr double kLargestInput = 10, kLargestReturn = 5;

/// The mean, the spread and the extremes of each element over many rows.
struct Moments {
  explicit Moments(std::size_t width = 0) : mean(width), squares(width), low(width), high(width) {}

  /// Replaces the content with the moments of the first `rows` rows of a tensor.
  void measure(const HostTensor& tensor, std::int64_t rows);
  /// Pools two sets of rows (Chan et al. 1979). Rounding depends on the order of merging.
  void merge(const Moments& other);
  /// It needs at least one row.
  double variance(std::size_t element) const { return squares[element] / count; }

  double count = 0;
  std::vector<double> mean;
  std::vector<double> squares;  ///< The sum of squared distances from the mean.
  std::vector<double> low, high;
};

}  // namespace troupe
