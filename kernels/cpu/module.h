// The kernels of one instruction set. Each file adds its own to the table.
#pragma once

#include <string>
#include <vector>

#include "geometry.h"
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
void add_convolution_kernels(KernelTable& table);
void add_dense_kernels(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_lstm_kernels(KernelTable& table);
void add_movement_kernels(KernelTable& table);
void add_pooling_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);
void add_sampling_kernels(KernelTable& table);

/// Applies a function in place.
template <class T>
using Activation = void (*)(T* values, Index size);

template <class T>
Activation<T> find_activation(const std::string& name) {
  Activation<T> found = [](T*, Index) {};
  const auto consider = [&]<class Function>(Function) {
    if (name != Function::kName || std::is_same_v<Function, math::Identity>) return;
    found = [](T* values, Index size) { transform(size, values, Function{}, values); };
  };
  [&]<class... Functions>(math::List<Functions...>) {
    (consider(Functions{}), ...);
  }(math::Activations{});
  return found;
}

}  // namespace troupe::cpu
