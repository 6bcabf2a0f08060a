// Index arithmetic that shape rules and the kernels of every device share.
#pragma once

#include "troupe/op.h"

namespace troupe {

/// A shape seen as [outer, size, inner] around one axis.
struct AroundAxis {
  AroundAxis(const Shape& shape, std::int64_t axis)
      : outer(element_count({shape.begin(), shape.begin() + axis})),
        size(shape[axis]),
        inner(element_count({shape.begin() + axis + 1, shape.end()})) {}
  static AroundAxis last(const Shape& shape) { return {shape, std::ssize(shape) - 1}; }

  std::int64_t outer, size, inner;
};

/// Like `AroundAxis`, with `inner` in bytes.
inline AroundAxis bytes_around(const TensorType& type, std::int64_t axis) {
  AroundAxis axes(type.shape, axis);
  axes.inner *= static_cast<std::int64_t>(size_of(type.dtype));
  return axes;
}

/// A square window that slides over channels-last images, [images, height, width, channels].
struct Window {
  Window(const Shape& input, std::int64_t window_size, const Attributes& attributes)
      : images(input[0]),
        height(input[1]),
        width(input[2]),
        channels(input[3]),
        size(window_size),
        stride(attributes.integer("stride")),
        padding(attributes.integer("padding")) {}

  std::int64_t padded_height() const { return height + 2 * padding; }
  std::int64_t padded_width() const { return width + 2 * padding; }
  std::int64_t out_height() const { return (padded_height() - size) / stride + 1; }
  std::int64_t out_width() const { return (padded_width() - size) / stride + 1; }
  std::int64_t positions() const { return out_height() * out_width(); }
  std::int64_t image_size() const { return height * width * channels; }
  std::int64_t patch_size() const { return size * size * channels; }

  std::int64_t images, height, width, channels, size, stride, padding;
};

}  // namespace troupe
