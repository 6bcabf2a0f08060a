// Takes the place of the one file of kernels/cuda that holds assembly.
#pragma once

#include <cuda_runtime.h>

namespace troupe::cuda {

template <int kTiles>
void multiply_on_tensor_cores(float (&sums)[4][kTiles][2], const float (&a)[4][2],
                              const float (&b)[2][kTiles]) {
  emulator::multiply_fragments(&sums[0][0][0], &a[0][0], &b[0][0], kTiles, 8);
}

template <int kTiles>
void multiply_in_bf16(float (&sums)[4][kTiles][2], const float (&a)[4][4],
                      const float (&b)[4][kTiles]) {
  emulator::multiply_fragments(&sums[0][0][0], &a[0][0], &b[0][0], kTiles, 16);
}

}  // namespace troupe::cuda
