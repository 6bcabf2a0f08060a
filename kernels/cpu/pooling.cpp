#include <algorithm>
#include <limits>

#include "module.h"

namespace troupe::cpu {
namespace {

/// The part of one window that lies inside its image.
struct Footprint {
  /// Calls `body(offset of the pixel in the input)` in row-major order.
  template <class Body>
  void for_each_pixel(Body body) const {
    for (Index y = 0; y < rows; ++y) {
      for (Index x = 0; x < columns; ++x) body(corner + y * line + x * channels);
    }
  }

  Index corner, rows, columns, line, channels;
};

/// Calls `body(offset of the pixel in the output, its footprint)`.
template <class Body>
void for_each_window(const Window& window, Body body) {
  const Index line = window.width * window.channels;
  const Index out_height = window.out_height();
  const Index out_width = window.out_width();
  Index output = 0;
  for (Index image = 0; image < window.images; ++image) {
    for (Index y = 0; y < out_height; ++y) {
      const Index top = std::max<Index>(y * window.stride - window.padding, 0);
      const Index bottom =
          std::min(y * window.stride - window.padding + window.size, window.height);
      for (Index x = 0; x < out_width; ++x, output += window.channels) {
        const Index left = std::max<Index>(x * window.stride - window.padding, 0);
        const Index right =
            std::min(x * window.stride - window.padding + window.size, window.width);
        body(output, Footprint{image * window.image_size() + top * line + left * window.channels,
                               bottom - top, right - left, line, window.channels});
      }
    }
  }
}

template <class T>
Kernel bind_max_pool(const Call& call) {
  const Window window(call.inputs[0].shape, call.attributes.integer("size"), call.attributes);
  return {[=](const Operands& operands) {
    const T* input = operands.in<T>(0);
    for_each_window(window, [&](Index output, const Footprint& footprint) {
      for_each_vector<T>(window.channels, [&](Index channel, Index count) {
        Vector<T> best(-std::numeric_limits<T>::infinity());
        footprint.for_each_pixel([&](Index pixel) {
          best = math::Maximum{}(Lanes<T>::load(input + pixel + channel, count), best);
        });
        Lanes<T>::store(operands.out<T>() + output + channel, best, count);
      });
    });
  }};
}

/// Of several equal maxima, the first takes the whole gradient.
template <class T>
Kernel bind_max_pool_gradient(const Call& call) {
  const Window window(call.inputs[0].shape, call.attributes.integer("size"), call.attributes);
  return {[=](const Operands& operands) {
    using math::select;
    const T* input = operands.in<T>(0);
    T* result = operands.out<T>();
    std::fill_n(result, window.images * window.image_size(), T{0});
    for_each_window(window, [&](Index output, const Footprint& footprint) {
      for_each_vector<T>(window.channels, [&](Index channel, Index count) {
        const Vector<T> best = Lanes<T>::load(operands.in<T>(1) + output + channel, count);
        Vector<T> unclaimed = Lanes<T>::load(operands.in<T>(2) + output + channel, count);
        footprint.for_each_pixel([&](Index pixel) {
          const auto lower = Lanes<T>::load(input + pixel + channel, count) < best;
          const Vector<T> claimed = select(lower, Vector<T>(0), unclaimed);
          T* to = result + pixel + channel;
          Lanes<T>::store(to, Lanes<T>::load(to, count) + claimed, count);
          unclaimed = unclaimed - claimed;
        });
      });
    });
  }};
}

}  // namespace

void add_pooling_kernels(KernelTable& table) {
  table.add("max_pool", "(T) -> T", bind_max_pool<float>, bind_max_pool<double>);
  table.add("max_pool_grad", "(T, T, T) -> T", bind_max_pool_gradient<float>,
            bind_max_pool_gradient<double>);
}

}  // namespace troupe::cpu
