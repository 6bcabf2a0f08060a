// Starts a thread on a GPU for each index. troupe/resident.h uses it, and a plug-in need not.
#pragma once

#if defined(__CUDACC__) || defined(TROUPE_EMULATED_GPU)
#define TROUPE_GPU_THREADS

#include <cuda_runtime.h>

namespace troupe::detail {

template <class Body>
__global__ void run_gpu_threads(const __grid_constant__ Body body, int count) {
  const int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (index < count) body(index);
}

/// Returns CUDA's message if it fails, or else null. With a count of 0 it only loads the kernel.
template <class Body>
const char* start_gpu_threads(void* stream, int count, const Body& body) {
  constexpr int kThreads = 64;  // so that a few thousand indices spread over a whole card
  const cudaLaunchConfig_t config{dim3((count + kThreads - 1) / kThreads), dim3(kThreads), 0,
                                  static_cast<cudaStream_t>(stream),       nullptr,        0};
  cudaFuncAttributes attributes{};
  const cudaError_t status = count == 0
                                 ? cudaFuncGetAttributes(&attributes, run_gpu_threads<Body>)
                                 : cudaLaunchKernelEx(&config, run_gpu_threads<Body>, body, count);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

}  // namespace troupe::detail

#endif
