#pragma once

#include <vector>

#include "host_tensor.h"

namespace troupe {

/// The mean and the spread of each element over many rows.
struct Moments {
  explicit Moments(std::size_t width = 0) : mean(width), squares(width) {}

  /// Replaces the content with the moments of the first `rows` rows of a tensor.
  void measure(const HostTensor& tensor, std::int64_t rows);
  /// Pools two sets of rows (Chan et al. 1979). Rounding depends on the order of merging.
  void merge(const Moments& other);
  /// Never 0, so that it can be divided by; 1 before any row.
  double deviation(std::size_t element) const;

  /// As f64 [3, width]: the count in every column, the means and the squares.
  HostTensor to_tensor() const;
  static Moments from_tensor(const HostTensor& tensor);

  double count = 0;
  std::vector<double> mean;
  std::vector<double> squares;  ///< The sum of squared distances from the mean.
};

}  // namespace troupe
