// What the files of kernels share. They use no <<<...>>>, so they are also valid C++.
#pragma once

#include <cuda_runtime.h>

#include "cuda/status.h"

namespace troupe::cuda {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffff;

template <class Argument>
void launch_kernel(void (*kernel)(Argument), dim3 blocks, int threads, cudaStream_t stream,
                   const Argument& argument) {
  const cudaLaunchConfig_t config{blocks, dim3(threads), 0, stream, nullptr, 0};
  check(cudaLaunchKernelEx(&config, kernel, argument), "launch a kernel");
}

constexpr int divide_up(int number, int by) { return (number + by - 1) / by; }

/// Neighbouring values that one instruction loads or stores.
template <class T, int kSize>
struct alignas(sizeof(T) * kSize) Pack {
  T at[kSize];
};

template <int kSize, class T>
__device__ Pack<T, kSize> load(const T* from) {
  return *reinterpret_cast<const Pack<T, kSize>*>(from);
}

template <int kSize, class T>
__device__ void store(T* to, Pack<T, kSize> values) {
  *reinterpret_cast<Pack<T, kSize>*>(to) = values;
}

}  // namespace troupe::cuda
