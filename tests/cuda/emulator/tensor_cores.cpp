// The fragments of mma.m16n8k8 for TF32, as the PTX manual lays them out.
#include <cuda_runtime.h>

namespace emulator {
namespace {

struct Fragments {
  float* sums;
  const float *a, *b;
  int tiles;
};

float cut_to_tf32(float value) { return __uint_as_float(__float_as_uint(value) & 0xffffe000); }

void multiply_for_warp(void* const* lanes) {
  float a[32][8];
  float b[8][32];
  for (int lane = 0; lane < 32; ++lane) {
    const Fragments& mine = *static_cast<Fragments*>(lanes[lane]);
    for (int k = 0; k < 2; ++k) {
      const int term = lane % 4 + 4 * k;
      for (int r = 0; r < 4; ++r) a[lane / 4 + 8 * r][term] = cut_to_tf32(mine.a[2 * r + k]);
      for (int n = 0; n < mine.tiles; ++n) {
        b[term][lane / 4 + 8 * n] = cut_to_tf32(mine.b[k * mine.tiles + n]);
      }
    }
  }
  for (int lane = 0; lane < 32; ++lane) {
    const Fragments& mine = *static_cast<Fragments*>(lanes[lane]);
    float* sum = mine.sums;
    for (int row = lane / 4; row < 32; row += 8) {
      for (int column = 2 * (lane % 4); column < 8 * mine.tiles; column += 8, sum += 2) {
        float even = 0;
        float odd = 0;
        for (int term = 0; term < 8; ++term) {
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

void multiply_fragments(float* sums, const float* a, const float* b, int tiles) {
  Fragments mine{sums, a, b, tiles};
  meet_warp(&mine, multiply_for_warp);
}

}  // namespace emulator
