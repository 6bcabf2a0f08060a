#pragma once

#include <vector>

#include "host_tensor.h"
#include "moment_math.h"

namespace troupe {

/// The mean, the spread and the extremes of each element over many rows.
struct Moments {
  explicit Moments(std::size_t width = 0) : mean(width), squares(width), low(width), high(width) {}

  /// Replaces the content with the moments of the first `rows` rows of a tensor.
  void measure(const HostTensor& tensor, std::int64_t rows);
  void merge(const Moments& other);
  math::Moment at(std::size_t i) const { return {count, mean[i], squares[i], low[i], high[i]}; }
  /// It leaves the count as it is.
  void set(std::size_t i, const math::Moment& moment);

  double count = 0;
  std::vector<double> mean;
  std::vector<double> squares;  ///< The sum of squared distances from the mean.
  std::vector<double> low, high;
};

}  // namespace troupe
