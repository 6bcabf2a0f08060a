// Takes the place of NVIDIA's header, so that a .cu file compiles as C++ and runs on the CPU.
#pragma once

#include <cuda_runtime_api.h>

#include <bit>
#include <cstdint>
#include <functional>

#include "../controls.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#undef __shared__
#undef __grid_constant__
#undef __launch_bounds__
#define __shared__ static  // blocks run one at a time
#define __grid_constant__
#define __launch_bounds__(...)
#define __CUDA_ARCH_LIST__ 750, emulator::controls().newest_architecture

#pragma GCC visibility push(default)
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace emulator {

cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread);
void wait_for_block();
/// Waits for all 32 lanes of the warp, for which `combine` then runs once.
void meet_warp(void* mine, void (*combine)(void* const* lanes));

/// One mma of 8 or 16 `terms` for each of two row tiles and `tiles` column tiles; see
/// cuda/tensor_core.cuh.
void multiply_fragments(float* sums, const float* a, const float* b, int tiles, int terms);

}  // namespace emulator
#pragma GCC visibility pop

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "too much for a kernel's arguments");
  return emulator::launch(*config, [=] { kernel(arguments...); });
}

template <class... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/,
                                  void (* /*kernel*/)(Parameters...)) {
  return cudaSuccess;
}

inline void __syncthreads() { emulator::wait_for_block(); }

inline float __shfl_xor_sync(unsigned /*mask*/, float value, int distance) {
  struct Lane {
    float given, taken;
    int distance;
  } mine{value, 0, distance};
  emulator::meet_warp(&mine, [](void* const* lanes) {
    for (int i = 0; i < 32; ++i) {
      Lane& lane = *static_cast<Lane*>(lanes[i]);
      lane.taken = static_cast<Lane*>(lanes[i ^ lane.distance])->given;
    }
  });
  return mine.taken;
}

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
// NOLINTEND(bugprone-reserved-identifier)
