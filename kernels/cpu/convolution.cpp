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

  /// The reverse of `matrix`: sums dense patches into the pixels that they cover.
  void fold(const T* patches, Index count, T* scratch, T* images) const {
    std::fill_n(scratch, count * padded_size_, T{0});
    const Index run = window_.size * window_.channels;
    for (Index row = 0; row < count * window_.positions(); ++row) {
      for (Index y = 0; y < window_.size; ++y, patches += run) {
        T* to = scratch + corners_[row] + y * line_;
        transform(run, to, math::Add{}, to, patches);
      }
    }
    for_each_line(count, [&](Index plain, Index padded, Index size) {
      std::copy_n(scratch + padded, size, images + plain);
    });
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
Kernel bind_conv2d(const Call& call) {
  const Window window(call.inputs[0].shape, call.inputs[1].shape[0], call.attributes);
  const Patches<T> patches(window);
  const Index filters = call.output.shape[3];
  const Activation<T> activate = find_activation<T>(call.attributes.text("activation"));
  const auto run = [=](const Operands& operands) {
    patches.for_each_chunk([&](Index first, Index count) {
      const Index rows = count * window.positions();
      T* result = operands.out<T>() + first * window.positions() * filters;
      multiply<T>({result, rows, filters, window.patch_size(), operands.in<T>(2)},
                  patches.matrix(operands.in<Pixel>(0) + first * window.image_size(), count,
                                 static_cast<T*>(operands.scratch)),
                  Strided<T>::row_major(operands.in<T>(1), filters));
      activate(result, rows * filters);
    });
  };
  return {run, patches.scratch_size() * sizeof(T)};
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

template <class T>
Kernel bind_input_gradient(const Call& call) {
  const Window window(call.output.shape, call.inputs[0].shape[0], call.attributes);
  const Patches<T> patches(window);
  const Index filters = call.inputs[0].shape[3];
  const Index patch = window.patch_size();
  const auto run = [=](const Operands& operands) {
    T* filter = static_cast<T*>(operands.scratch);
    T* patch_gradients = filter + filters * patch;
    T* padded = patch_gradients + patches.chunk_rows() * patch;
    pack(filter, patch, Strided<T>::row_major(operands.in<T>(0), filters).transposed(), filters,
         patch);
    patches.for_each_chunk([&](Index first, Index count) {
      const T* gradient = operands.in<T>(1) + first * window.positions() * filters;
      multiply<T>({patch_gradients, count * window.positions(), patch, filters},
                  Strided<T>::row_major(gradient, filters), Strided<T>::row_major(filter, patch));
      patches.fold(patch_gradients, count, padded, operands.out<T>() + first * window.image_size());
    });
  };
  return {run, ((filters + patches.chunk_rows()) * patch + patches.scratch_size()) * sizeof(T)};
}

}  // namespace

void add_convolution_kernels(KernelTable& table) {
  using std::uint8_t;
  table.add("conv2d", "(T, T, T) -> T", bind_conv2d<float, float>, bind_conv2d<double, double>);
  table.add("conv2d", "(u8, T, T) -> T", bind_conv2d<float, uint8_t>, bind_conv2d<double, uint8_t>);
  table.add("conv2d_filter_grad", "(T, T) -> T", bind_filter_gradient<float, float>,
            bind_filter_gradient<double, double>);
  table.add("conv2d_filter_grad", "(u8, T) -> T", bind_filter_gradient<float, uint8_t>,
            bind_filter_gradient<double, uint8_t>);
  table.add("conv2d_input_grad", "(T, T) -> T", bind_input_gradient<float>,
            bind_input_gradient<double>);
}

}  // namespace troupe::cpu
