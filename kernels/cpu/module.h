// The kernels of one instruction set. Each file adds its own to the table.
#pragma once

#include <string>
#include <vector>

#include "geometry.h"
#include "parallel.h"
#include "simd.h"
#include "troupe/op.h"

namespace troupe::cpu {

class KernelTable {
 public:
  using Bind = Kernel (*)(const Call&);

  explicit KernelTable(std::vector<KernelDef>& kernels) : kernels_(&kernels) {}

  void add(const char* op, const std::string& signature, Bind bind);
  /// Adds a kernel for f32 and one for f64, which take the place of `T` in the signature.
  void add(const char* op, const std::string& signature, Bind for_f32, Bind for_f64);

 private:
  std::vector<KernelDef>* kernels_;
};

void add_applier_kernels(KernelTable& table);
void add_binary_kernels(KernelTable& table);
void add_convolution_kernels(KernelTable& table);
void add_dense_kernels(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_moment_kernels(KernelTable& table);
void add_movement_kernels(KernelTable& table);
void add_pooling_kernels(KernelTable& table);
void add_recurrent_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);
void add_sampling_kernels(KernelTable& table);

/// Binds the kernel of conv2d. Its bias may be null.
template <class T>
Kernel bind_float_convolution(const Window& window, Index filters, DType pixels,
                              const std::string& activation = math::Identity::kName);

constexpr Index kShortRow = 4;

/// Calls `body(width)`, with a constant for a short row, so that loops over rows can be vectorised.
template <class Body>
[[gnu::flatten]] void with_width(Index width, Body body) {
  if (width == 2) return body(std::integral_constant<Index, 2>{});
  if (width == 3) return body(std::integral_constant<Index, 3>{});
  if (width == kShortRow) return body(std::integral_constant<Index, kShortRow>{});
  body(width);
}

/// The activation that follows a matrix product.
template <class T>
struct Activation {
  explicit Activation(const std::string& name) : in_product(name == math::Relu::kName) {
    const auto consider = [&]<class Function>(Function) {
      if (name != Function::kName || in_product || std::is_same_v<Function, math::Identity>) return;
      after_product = [](T* values, Index size) { transform(size, values, Function{}, values); };
    };
    [&]<class... Functions>(math::List<Functions...>) {
      (consider(Functions{}), ...);
    }(math::Activations{});
  }

  bool in_product;  ///< See `Product::rectify`.
  void (*after_product)(T* values, Index size) = [](T*, Index) {};
};

}  // namespace troupe::cpu
