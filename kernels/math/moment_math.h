// The statistics of normalisation, written once for the host and for every device.
#pragma once

#include <cmath>
#include <cstdint>

#include "troupe/random.h"

namespace troupe {

/// Unit-free normalisation puts no input and no return that training has seen beyond these.
constexpr double kLargestInput = 10, kLargestReturn = 5;
/// The standard deviation given to a value that has never varied, so that it reads as 0.
constexpr double kNoScale = 1e36;

namespace math {

/// What a value is divided by.
enum class Scaling : std::uint8_t { input, returns, clipped };

/// The statistics of one element over many rows. In a tensor it is the last axis, of 5 f64.
struct Moment {
  static constexpr std::int64_t kSize = 5;

  /// Measures `rows` values that lie `stride` apart.
  template <class T>
  TROUPE_HOST_DEVICE static Moment of(const T* values, std::int64_t rows, std::int64_t stride) {
    const double first = values[0];
    Moment sums{static_cast<double>(rows), 0, 0, first, first};
    for (std::int64_t row = 1; row < rows; ++row) {
      const double x = values[row * stride];
      sums.mean += x - first;
      sums.squares += (x - first) * (x - first);
      sums.low = x < sums.low ? x : sums.low;
      sums.high = x > sums.high ? x : sums.high;
    }
    return sums.from_distances_to(first);
  }

  /// Completes one whose `mean` and `squares` are sums of the distances from `origin`. Measuring
  /// from one of the values keeps the sums precise, however far from 0 the values lie.
  constexpr Moment from_distances_to(double origin) const {
    const double shift = mean / count;
    return {count, origin + shift, larger(squares - shift * mean, 0), low, high};
  }

  /// Pools two sets of rows (Chan et al. 1979). Rounding depends on the order of merging.
  constexpr Moment merged(const Moment& other) const {
    if (count == 0 || other.count == 0) return count == 0 ? other : *this;
    const double share = other.count / (count + other.count), gap = other.mean - mean;
    return {count + other.count, mean + gap * share,
            squares + (other.squares + gap * gap * count * share), -larger(-low, -other.low),
            larger(high, other.high)};
  }

  /// For an input it is the standard deviation, or more where a rare value would otherwise lie
  /// beyond the limit, and 0 if it has varied by no more than the rounding of f32. Returns are not
  /// shifted, so their distance from 0 counts. Without any rows it is `first`.
  TROUPE_HOST_DEVICE float scale(Scaling scaling, double first) const {
    if (count == 0) return static_cast<float>(first);
    if (scaling == Scaling::clipped) return static_cast<float>(std::sqrt(squares / count + 1e-8));
    if (scaling == Scaling::input && high - low <= 0x1p-22 * std::abs(mean)) return 0;
    const double least = scaling == Scaling::input ? larger(high - mean, mean - low) / kLargestInput
                                                   : larger(high, -low) / kLargestReturn;
    return static_cast<float>(larger(std::sqrt(squares / count), least));
  }

  static constexpr double larger(double x, double y) { return x < y ? y : x; }

  double count, mean;
  double squares;  ///< The sum of squared distances from the mean.
  double low, high;
};

/// Replaces a scale that cannot be divided by.
constexpr float usable_scale(float scale) {
  return scale >= 0x1p-126F && scale <= 0x1.fffffep127F ? scale : static_cast<float>(kNoScale);
}

// The bodies of the ops. Each computes the element `index` of its result.

/// Divides the rows of [rows, width] into `parts` runs of nearly one length.
struct RowParts {
  constexpr std::int64_t begin(std::int64_t index) const { return index / width * rows / parts; }
  constexpr std::int64_t end(std::int64_t index) const { return begin(index + width); }

  std::int64_t rows, width, parts;
};

template <class T>
struct MeasureMoments {
  TROUPE_HOST_DEVICE void operator()(std::int64_t index) const {
    const std::int64_t first = split.begin(index);
    to[index] = Moment::of(from + first * split.width + index % split.width,
                           split.end(index) - first, split.width);
  }

  const T* from;
  Moment* to;
  RowParts split;
};

struct MergeMoments {
  constexpr void operator()(std::int64_t index) const {
    Moment total{};
    for (std::int64_t row = split.begin(index), end = split.end(index); row < end; ++row)
      total = total.merged(from[row * split.width + index % split.width]);
    to[index] = total;
  }

  const Moment* from;
  Moment* to;
  RowParts split;
};

/// It writes the mean and the scale of one element.
struct ScaleMoments {
  TROUPE_HOST_DEVICE void operator()(std::int64_t index) const {
    to[index] = static_cast<float>(from[index].mean);
    to[width + index] = usable_scale(from[index].scale(scaling, first));
  }

  const Moment* from;
  float* to;
  std::int64_t width;
  double first;
  Scaling scaling;
};

/// It writes one element of [rows, width].
struct StandardizePixels {
  static constexpr float of(std::uint8_t pixel, float mean, float factor) {
    constexpr float kLimit = kLargestInput;
    const float x = (static_cast<float>(pixel) - mean) * factor;
    const float above = x < -kLimit ? -kLimit : x;
    return kLimit < above ? kLimit : above;
  }

  constexpr void operator()(int index) const {
    to[index] = of(pixels[index], means[index % width], factors[index % width]);
  }

  const std::uint8_t* pixels;
  const float *means, *factors;
  float* to;
  int width;
};

}  // namespace math
}  // namespace troupe
