#pragma once

#include <cuda_runtime.h>

namespace troupe::cuda {

/// A warp's sums += a b, for a [32, 8] and b [8, 8 kTiles], of which the tensor cores read only the
/// top 19 bits (TF32). With g = lane / 4 and t = lane % 4, a lane holds
///
///   a[r][k]        row g + 8 r, column t + 4 k
///   b[k][n]        row t + 4 k, column g + 8 n
///   sums[r][n][j]  row g + 8 r, column 2 t + j + 8 n
template <int kTiles>
__device__ void multiply_on_tensor_cores(float (&sums)[4][kTiles][2], const float (&a)[4][2],
                                         const float (&b)[2][kTiles]) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
  for (int r = 0; r < 4; r += 2) {
#pragma unroll
    for (int n = 0; n < kTiles; ++n) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
          "{%8, %9}, {%0, %1, %2, %3};"
          : "+f"(sums[r][n][0]), "+f"(sums[r][n][1]), "+f"(sums[r + 1][n][0]),
            "+f"(sums[r + 1][n][1])
          : "r"(__float_as_uint(a[r][0])), "r"(__float_as_uint(a[r + 1][0])),
            "r"(__float_as_uint(a[r][1])), "r"(__float_as_uint(a[r + 1][1])),
            "r"(__float_as_uint(b[0][n])), "r"(__float_as_uint(b[1][n])));
    }
  }
#else
  __trap();  // older cards are given cuDNN's convolutions
#endif
}

/// Rounds two numbers to bf16, and packs them with the first in the low half.
__device__ inline unsigned pack_bf16(float first, float second) {
  unsigned pair = 0;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#endif
  return pair;
}

/// The same for 16 terms, which are rounded to bf16. A lane's terms k = 0 to 3 are the columns of
/// `a`, and the rows of `b`, with the numbers 2 t, 2 t + 1, 2 t + 8 and 2 t + 9.
template <int kTiles>
__device__ void multiply_in_bf16(float (&sums)[4][kTiles][2], const float (&a)[4][4],
                                 const float (&b)[4][kTiles]) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
  for (int r = 0; r < 4; r += 2) {
#pragma unroll
    for (int n = 0; n < kTiles; ++n) {
      asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
          "{%8, %9}, {%0, %1, %2, %3};"
          : "+f"(sums[r][n][0]), "+f"(sums[r][n][1]), "+f"(sums[r + 1][n][0]),
            "+f"(sums[r + 1][n][1])
          : "r"(pack_bf16(a[r][0], a[r][1])), "r"(pack_bf16(a[r + 1][0], a[r + 1][1])),
            "r"(pack_bf16(a[r][2], a[r][3])), "r"(pack_bf16(a[r + 1][2], a[r + 1][3])),
            "r"(pack_bf16(b[0][n], b[1][n])), "r"(pack_bf16(b[2][n], b[3][n])));
    }
  }
#else
  __trap();
#endif
}

}  // namespace troupe::cuda
