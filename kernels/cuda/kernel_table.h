// The kernels of one context. Each kernels_*.cpp file adds a family of them to the table.
#pragma once

#include <string>
#include <vector>

#include "cuda/context.h"
#include "cuda/steps.h"
#include "geometry.h"

namespace troupe::cuda {

/// Returns every CUDA kernel. The context must outlive them.
std::vector<KernelDef> all_kernels(Context& context);

class KernelTable {
 public:
  KernelTable(Context& context, std::vector<KernelDef>& kernels)
      : context_(&context), kernels_(&kernels) {}

  void add(const std::string& op, const char* signature, std::function<Kernel(const Call&)> bind);
  void add(const std::string& op, const char* signature, Kernel (*bind)(Context&, const Call&));

 private:
  Context* context_;
  std::vector<KernelDef>* kernels_;
};

void add_binary_kernels(KernelTable& table);
void add_collective_kernels(KernelTable& table);
void add_elementwise_kernels(KernelTable& table);
void add_image_kernels(KernelTable& table);
void add_movement_kernels(KernelTable& table);
void add_product_kernels(KernelTable& table);
void add_reduction_kernels(KernelTable& table);

// What several families share.

Kernel bind_conv2d(Context& context, const Call& call);
Kernel bind_dense(Context& context, const Call& call);

/// Narrows a size, which the table has already checked against `kMostElements`.
constexpr int narrow(std::int64_t size) { return static_cast<int>(size); }

/// Lays out a kernel's scratch memory in parts that are aligned as the libraries want.
class Scratch {
 public:
  static constexpr std::size_t kAlignment = 256;

  struct Part {
    template <class T = float>
    T* in(const Operands& operands) const {
      const auto start = reinterpret_cast<std::uintptr_t>(operands.scratch);
      auto* memory = static_cast<std::byte*>(operands.scratch);
      return reinterpret_cast<T*>(memory + (align_up(start, kAlignment) - start) + offset);
    }

    std::size_t offset;
  };

  Part add(std::size_t bytes) { return {std::exchange(end_, end_ + align_up(bytes, kAlignment))}; }
  std::size_t bytes() const { return end_ == 0 ? 0 : end_ + kAlignment; }

 private:
  std::size_t end_ = 0;
};

/// Sums over the middle axis, in as many stages as it takes to keep the GPU busy.
class Summation {
 public:
  Summation(const AroundAxis& axes, bool squares, Scratch& scratch);
  void plan(const float* from, float* to, const Operands& operands, Steps& steps) const;

 private:
  std::vector<PartialSums> stages_;
  std::vector<Scratch::Part> results_;  ///< The results of every stage but the last.
};

/// `to` may be one of the inputs. Unused ones are null.
void plan_elementwise(const Elementwise<1>& fused, std::int64_t size, Steps& steps);

}  // namespace troupe::cuda
