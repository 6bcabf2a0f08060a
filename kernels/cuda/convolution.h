#pragma once

#include "geometry.h"

namespace troupe::cuda {

/// One of the three products of a convolution. Each takes two of the input, the filter and the
/// output's gradient, in that order.
struct Convolution {
  enum class Pass : std::uint8_t { forward, input_gradient, filter_gradient };

  std::int64_t input_size() const { return window.images * window.image_size(); }
  std::int64_t filter_size() const { return window.patch_size() * filters; }
  std::int64_t output_size() const { return window.images * window.positions() * filters; }

  Pass pass;
  Window window;
  std::int64_t filters;
  bool pixels;  ///< Whether the input is u8.
};

}  // namespace troupe::cuda
