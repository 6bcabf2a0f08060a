#pragma once

#include "cuda/launch.cuh"
#include "cuda/tensor_core.cuh"
#include "device.h"

namespace troupe::cuda {

/// A warp's [32, 8 kTiles] part of a matrix product, fed from registers, 16 terms of each sum at a
/// time. The order of rows, terms and columns is ours to choose, and is chosen so that each lane
/// loads and stores neighbours. With g = lane / 4 and t = lane % 4:
///
///   a[r][k]  a lane's row r, for the lane's term k; lanes with the same g have the same rows
///   b[k][n]  the lane's term k, column g kTiles + n; lanes with the same t have the same terms
///
/// For `Precision::f32`, each factor is split into a TF32 number and a remainder, and three
/// products of those parts give the precision of f32. `kExact` says that `a` has no remainder.
template <int kTiles, Precision kPrecision, bool kExact>
class WarpTile {
 public:
  static constexpr int kRows = 32;
  static constexpr int kColumns = 8 * kTiles;
  static constexpr int kTerms = 16;
  /// A lane's results are this many runs of four columns in each of its rows, from 2 kTiles t.
  static constexpr int kRuns = kTiles / 2;

  __device__ void add(const float (&a)[4][4], const float (&b)[4][kTiles]) {
    if constexpr (kPrecision == Precision::bf16) {
      multiply_in_bf16(sums_, a, b);
    } else {
      add_in_tf32(a, b);
    }
  }

  __device__ Pack<float, 4> result(int row, int run) const {
    Pack<float, 4> values;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      values.at[i] = sums_[row][(4 * run + i) % kTiles][(4 * run + i) / kTiles];
    return values;
  }

  /// Leaves the sum of the tiles of a block's `kWarps` warps in the first warp's.
  template <int kWarps>
  __device__ void add_other_warps() {
    __shared__ float others[kWarps - 1][8 * kTiles][kWarp];
    const int warp = static_cast<int>(threadIdx.x / kWarp);
    const int lane = static_cast<int>(threadIdx.x % kWarp);
    if (warp > 0) {
#pragma unroll
      for (int i = 0; i < 8 * kTiles; ++i) others[warp - 1][i][lane] = element(sums_, i);
    }
    __syncthreads();
    if (warp > 0) return;
    for (const auto& other : others) {
#pragma unroll
      for (int i = 0; i < 8 * kTiles; ++i) element(sums_, i) += other[i][lane];
    }
  }

 private:
  static constexpr bool kTf32 = kPrecision == Precision::tf32;

  __device__ void add_in_tf32(const float (&a)[4][4], const float (&b)[4][kTiles]) {
    // Tensor cores round sums towards zero, so long ones would drift: they make only short ones.
    float fresh[4][kTiles][2] = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float a_high[4][2], a_low[4][2], b_high[2][kTiles], b_low[2][kTiles];
#pragma unroll
      for (int k = 0; k < 2; ++k) {
#pragma unroll
        for (int r = 0; r < 4; ++r) split<kExact>(a[r][2 * half + k], a_high[r][k], a_low[r][k]);
#pragma unroll
        for (int n = 0; n < kTiles; ++n)
          split<false>(b[2 * half + k][n], b_high[k][n], b_low[k][n]);
      }
      if constexpr (!kTf32 && !kExact) multiply_on_tensor_cores(fresh, a_low, b_high);
      if constexpr (!kTf32) multiply_on_tensor_cores(fresh, a_high, b_low);
      multiply_on_tensor_cores(kTf32 ? sums_ : fresh, a_high, b_high);
    }
    if constexpr (!kTf32) {
#pragma unroll
      for (int i = 0; i < 8 * kTiles; ++i) element(sums_, i) += element(fresh, i);
    }
  }

  __device__ static float& element(float (&sums)[4][kTiles][2], int index) {
    return sums[index / (2 * kTiles)][index / 2 % kTiles][index % 2];
  }

  /// Tensor cores truncate, so about half a unit in the last kept place is added first. Doing that
  /// by a product preserves a NaN. Doing it on the bits may not, but the remainder then is NaN.
  template <bool kIsExact>
  __device__ static void split(float value, float& high, float& low) {
    if constexpr (kIsExact) {
      high = value;
    } else if constexpr (kTf32) {
      high = value * (1 + 0x1.7p-12F);
    } else {
      high = __uint_as_float((__float_as_uint(value) + 0x1000) & 0xffffe000);
    }
    low = value - high;
  }

  float sums_[4][kTiles][2] = {};
};

}  // namespace troupe::cuda
