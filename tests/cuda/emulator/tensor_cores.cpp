// The fragments of mma.m16n8k8 for TF32 and of mma.m16n8k16 for bf16, as the PTX manual lays them
// out.
#include <cuda_runtime.h>

#include "machine.h"

namespace emulator {
namespace {

struct Fragments {
  float* sums;
  const float *a, *b;
  int tiles;
};

/// TF32 is cut off, and has two terms in each lane. bf16 has been rounded, and has four.
template <int kEach>
void multiply_for_warp(void* const* lanes) {
  const auto narrowed = [](float value) {
    return kEach == 2 ? __uint_as_float(__float_as_uint(value) & 0xffffe000) : rounded(value, 8);
  };
  float a[32][4 * kEach];
  float b[4 * kEach][32];
  for (int lane = 0; lane < 32; ++lane) {
    const Fragments& mine = *static_cast<Fragments*>(lanes[lane]);
    for (int k = 0; k < kEach; ++k) {
      const int term = kEach == 2 ? lane % 4 + 4 * k : 2 * (lane % 4) + k % 2 + 8 * (k / 2);
      for (int r = 0; r < 4; ++r) a[lane / 4 + 8 * r][term] = narrowed(mine.a[kEach * r + k]);
      for (int n = 0; n < mine.tiles; ++n)
        b[term][lane / 4 + 8 * n] = narrowed(mine.b[k * mine.tiles + n]);
    }
  }
  for (int lane = 0; lane < 32; ++lane) {
    const Fragments& mine = *static_cast<Fragments*>(lanes[lane]);
    float* sum = mine.sums;
    for (int row = lane / 4; row < 32; row += 8) {
      for (int column = 2 * (lane % 4); column < 8 * mine.tiles; column += 8, sum += 2) {
        float even = 0;
        float odd = 0;
        for (int term = 0; term < 4 * kEach; ++term) {
          even += a[row][term] * b[term][column];
          odd += a[row][term] * b[term][column + 1];
        }
        sum[0] += even;
        sum[1] += odd;
      }
    }
  }
}

}  // namespace

void multiply_fragments(float* sums, const float* a, const float* b, int tiles, int terms) {
  Fragments mine{sums, a, b, tiles};
  meet_warp(&mine, terms == 8 ? multiply_for_warp<2> : multiply_for_warp<4>);
}

}  // namespace emulator
