// Convolutions as matrix products over patches. A few images at a time are converted and padded
// into scratch memory, where an index presents their patches as the rows of a matrix.
#include <algorithm>

#include "module.h"
#include "product.h"

namespace troupe::cpu {
namespace {

/// The patches of one chunk of images.
template <class T>
class Patches {
 public:
  explicit Patches(const Window& window)
      : window_(window),
        line_(window.padded_width() * window.channels),
        padded_size_(window.padded_height() * line_),
        chunk_(std::clamp<Index>(std::min(768 / window.positions(), 65536 / padded_size_), 1,
                                 window.images)) {
    for (Index image = 0; image < chunk_; ++image) {
      for (Index y = 0; y < window.out_height(); ++y) {
        for (Index x = 0; x < window.out_width(); ++x) {
          corners_.push_back(image * padded_size_ +
                             (y * line_ + x * window.channels) * window.stride);
        }
      }
    }
    for (Index y = 0; y < window.size; ++y) {
      for (Index i = 0; i < window.size * window.channels; ++i) elements_.push_back(y * line_ + i);
    }
  }

  Index chunk_rows() const { return std::ssize(corners_); }
  Index scratch_size() const { return chunk_ * padded_size_; }

  /// Calls `body(first image, image count)`.
  template <class Body>
  void for_each_chunk(Body body) const {
    for (Index first = 0; first < window_.images; first += chunk_) {
      body(first, std::min(chunk_, window_.images - first));
    }
  }

  /// The [count * positions, patch size] matrix. Pixels of type u8 are scaled to [0, 1].
  template <class Pixel>
  Indexed<T> matrix(const Pixel* images, Index count, T* scratch) const {
    if constexpr (std::is_same_v<Pixel, T>) {
      if (window_.padding == 0) return {images, corners_.data(), elements_.data()};
    }
    constexpr T kScale = std::is_same_v<Pixel, T> ? T{1} : T{1} / 255;
    if (window_.padding > 0) std::fill_n(scratch, count * padded_size_, T{0});
    for_each_line(count, [&](Index plain, Index padded, Index size) {
      const Pixel* __restrict from = images + plain;
      T* __restrict to = scratch + padded;
      for (Index i = 0; i < size; ++i) to[i] = static_cast<T>(from[i]) * kScale;
    });
    return {scratch, corners_.data(), elements_.data()};
  }

 private:
  /// Calls `body(offset without padding, offset with it, size)` for each line of pixels.
  template <class Body>
  void for_each_line(Index count, Body body) const {
    if (window_.padding == 0) return body(0, 0, count * padded_size_);
    const Index size = window_.width * window_.channels;
    const Index margin = window_.padding * (line_ + window_.channels);
    for (Index image = 0; image < count; ++image) {
      for (Index y = 0; y < window_.height; ++y) {
        body((image * window_.height + y) * size, image * padded_size_ + margin + y * line_, size);
      }
    }
  }

  Window window_;
  Index line_;
  Index padded_size_;
  Index chunk_;
  std::vector<Index> corners_;
  std::vector<Index> elements_;
};

template <class T, class Pixel>
Kernel bind_forward(const Window& window, Index filters, const Activation<T>& activation) {
  const Patches<T> patches(window);
  const auto run = [=](const Operands& operands) {
    patches.for_each_chunk([&](Index first, Index count) {
      const Index rows = count * window.positions();
      T* result = operands.out<T>() + first * window.positions() * filters;
      multiply<T>({result, rows, filters, window.patch_size(), operands.in<T>(2), false,
                   activation.in_product},
                  patches.matrix(operands.in<Pixel>(0) + first * window.image_size(), count,
                                 static_cast<T*>(operands.scratch)),
                  Strided<T>::row_major(operands.in<T>(1), filters));
      activation.after_product(result, rows * filters);
    });
  };
  return {run, patches.scratch_size() * sizeof(T)};
}

template <class T>
Kernel bind_conv2d(const Call& call) {
  return bind_float_convolution<T>({call.inputs[0].shape, call.inputs[1].shape[0], call.attributes},
                                   call.output.shape[3], call.inputs[0].dtype,
                                   call.attributes.text("activation"));
}

template <class T, class Pixel>
Kernel bind_filter_gradient(const Call& call) {
  const Window window(call.inputs[0].shape, call.output.shape[0], call.attributes);
  const Patches<T> patches(window);
  const Index filters = call.output.shape[3];
  const auto run = [=](const Operands& operands) {
    patches.for_each_chunk([&](Index first, Index count) {
      const Indexed<T> matrix = patches.matrix(operands.in<Pixel>(0) + first * window.image_size(),
                                               count, static_cast<T*>(operands.scratch));
      const T* gradient = operands.in<T>(1) + first * window.positions() * filters;
      multiply<T>({operands.out<T>(), window.patch_size(), filters, count * window.positions(),
                   nullptr, first > 0},
                  matrix.transposed(), Strided<T>::row_major(gradient, filters));
    });
  };
  return {run, patches.scratch_size() * sizeof(T)};
}

/// The gradient for the input is itself a convolution, of the output's gradient with a stride of 1.
/// Each of its positions gives a block of stride x stride pixels, from the `taps` x `taps` windows
/// that can reach that block. If the stride was 1, the blocks are the image as it stands.
template <class T>
class InputGradient {
 public:
  InputGradient(const Window& forward, Index filters)
      : forward_(forward),
        taps_((forward.size + forward.stride - 1) / forward.stride),
        backward_(
            {forward.images, forward.out_height(), forward.out_width(), filters}, taps_,
            {{"stride", 1}, {"padding", taps_ - 1 - (forward.stride == 1 ? forward.padding : 0)}}),
        patches_(backward_),
        block_(forward.stride * forward.stride * forward.channels) {}

  Index scratch_size() const {
    return (backward_.patch_size() + patches_.chunk_rows()) * block_ + patches_.scratch_size();
  }

  void operator()(const Operands& operands) const {
    T* filter = static_cast<T*>(operands.scratch);
    T* blocks = filter + backward_.patch_size() * block_;
    T* padded = blocks + patches_.chunk_rows() * block_;
    flip(operands.in<T>(0), filter);
    patches_.for_each_chunk([&](Index first, Index count) {
      T* images = operands.out<T>() + first * forward_.image_size();
      multiply<T>(
          {forward_.stride == 1 ? images : blocks, count * backward_.positions(), block_,
           backward_.patch_size()},
          patches_.matrix(operands.in<T>(1) + first * backward_.image_size(), count, padded),
          Strided<T>::row_major(filter, block_));
      for (Index i = 0; i < count && forward_.stride > 1; ++i) {
        spread(blocks + i * backward_.positions() * block_, images + i * forward_.image_size());
      }
    });
  }

 private:
  /// Rearranges the filter as [taps, taps, filters, block], with zeros where it does not reach.
  void flip(const T* filter, T* to) const {
    const Index stride = forward_.stride;
    const Index channels = forward_.channels;
    const Index filters = backward_.channels;
    if (forward_.size % stride != 0) std::fill_n(to, backward_.patch_size() * block_, T{0});
    for (Index y = 0; y < forward_.size; ++y) {
      for (Index x = 0; x < forward_.size; ++x, filter += channels * filters) {
        const Index tap = (taps_ - 1 - y / stride) * taps_ + (taps_ - 1 - x / stride);
        const Index pixel = y % stride * stride + x % stride;
        pack(to + tap * filters * block_ + pixel * channels, block_,
             Strided<T>::row_major(filter, filters).transposed(), filters, channels);
      }
    }
  }

  /// Lays the blocks out as one image. Pixels that no window reached have a gradient of zero.
  void spread(const T* blocks, T* image) const {
    const Index stride = forward_.stride;
    const Index run = stride * forward_.channels;
    const Index margin = forward_.padding;
    const Index line = forward_.width * forward_.channels;
    for (Index y = margin; y < margin + forward_.height; ++y, image += line) {
      const Index across = y / stride < backward_.out_height() ? backward_.out_width() : 0;
      const T* from = blocks + y / stride * across * block_ + y % stride * run;
      Index done = 0;
      Index skip = margin % stride * forward_.channels;
      for (Index x = margin / stride; x < across && done < line; ++x, skip = 0) {
        const Index size = std::min(run - skip, line - done);
        transform(size, image + done, math::Identity{}, from + x * block_ + skip);
        done += size;
      }
      std::fill(image + done, image + line, T{0});
    }
  }

  Window forward_;
  Index taps_;
  Window backward_;
  Patches<T> patches_;
  Index block_;
};

template <class T>
Kernel bind_input_gradient(const Call& call) {
  const Shape& filter = call.inputs[0].shape;
  const InputGradient<T> kernel(Window(call.output.shape, filter[0], call.attributes), filter[3]);
  return {kernel, kernel.scratch_size() * sizeof(T)};
}

}  // namespace

template <class T>
Kernel bind_float_convolution(const Window& window, Index filters, DType pixels,
                              const std::string& activation) {
  const auto bind = pixels == DType::u8 ? bind_forward<T, std::uint8_t> : bind_forward<T, T>;
  return bind(window, filters, Activation<T>(activation));
}

template Kernel bind_float_convolution<float>(const Window&, Index, DType, const std::string&);
template Kernel bind_float_convolution<double>(const Window&, Index, DType, const std::string&);

void add_convolution_kernels(KernelTable& table) {
  using std::uint8_t;
  table.add("conv2d", "(T, T, T) -> T", bind_conv2d<float>, bind_conv2d<double>);
  table.add("conv2d", "(u8, T, T) -> T", bind_conv2d<float>, bind_conv2d<double>);
  table.add("conv2d_filter_grad", "(T, T) -> T", bind_filter_gradient<float, float>,
            bind_filter_gradient<double, double>);
  table.add("conv2d_filter_grad", "(u8, T) -> T", bind_filter_gradient<float, uint8_t>,
            bind_filter_gradient<double, uint8_t>);
  table.add("conv2d_input_grad", "(T, T) -> T", bind_input_gradient<float>,
            bind_input_gradient<double>);
}

}  // namespace troupe::cpu
