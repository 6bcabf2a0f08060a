// The fused steps that look along an axis. Every sum has a fixed order, so each run gives the same
// bits.
#pragma once

#include <concepts>
#include "cuda/fused_steps.h"
#include "cuda/launch.cuh"

namespace troupe::cuda {

/// The count of indices is a multiple of a warp, so every lane reaches the shuffles.
__device__ inline void perform(const PartialSums& fused, int index) {
  const int side_by_side = kWarp / fused.lanes;
  const int output = index / kWarp * side_by_side + index % side_by_side;
  const int lane = index % kWarp / side_by_side;
  float total = 0;
  if (output < fused.outputs) {
    const int part = output / fused.inner;
    const float* from =
        fused.from + part / fused.parts * fused.size * fused.inner + output % fused.inner;
    constexpr int kLoadsInFlight = 8;
    const int stride = fused.parts * fused.lanes;
    for (int first = part % fused.parts * fused.lanes + lane; first < fused.size;
         first += kLoadsInFlight * stride) {
      float values[kLoadsInFlight];
      for (int i = 0; i < kLoadsInFlight; ++i) {
        values[i] = i * stride < fused.size - first ? from[(first + i * stride) * fused.inner] : 0;
      }
      for (const float value : values) total += fused.squares ? value * value : value;
    }
  }
  for (int distance = kWarp / 2; distance >= side_by_side; distance /= 2) {
    total += __shfl_xor_sync(kWholeWarp, total, distance);
  }
  if (lane == 0 && output < fused.outputs) fused.to[output] = total;
}

__device__ inline void perform(const Scan& fused, int column) {
  float total = 0;
  for (int step = 0; step < fused.steps; ++step) {
    const int at = (fused.reverse ? fused.steps - 1 - step : step) * fused.columns + column;
    fused.to[at] = total = fused.values[at] + fused.factors[at] * total;
  }
}

__device__ inline void perform(const QuantileHuber& fused, int index) {
  const float* targets = fused.targets + index / fused.width * fused.target_count;
  const float quantile = fused.quantiles[index], level = fused.levels[index % fused.width];
  float total = 0;
  for (int j = 0; j < fused.target_count; ++j) {
    total += fused.slope ? math::quantile_huber<true>(quantile, targets[j], level)
                         : math::quantile_huber<false>(quantile, targets[j], level);
  }
  fused.to[index] = total / static_cast<float>(fused.target_count);
}

/// For the bodies that the CPU runs too.
template <std::invocable<int> Body>
__device__ void perform(const Body& body, int index) {
  body(index);
}

__device__ inline int first_largest(const float* row, int width) {
  int best = 0;
  for (int j = 1; j < width; ++j) best = row[best] < row[j] ? j : best;
  return best;
}

__device__ inline void log_softmax_of(const float* row, int width, float* to) {
  const float highest = row[first_largest(row, width)];
  float total = 0;
  for (int j = 0; j < width; ++j) total += math::exp(row[j] - highest);
  const float log_total = math::log(total);
  for (int j = 0; j < width; ++j) to[j] = row[j] - highest - log_total;
}

__device__ inline void perform(const RowOp& fused, int index) {
  using Kind = RowOp::Kind;
  const auto* indices = static_cast<const std::int32_t*>(fused.second);
  auto* reals = static_cast<float*>(fused.to);
  auto* integers = static_cast<std::int32_t*>(fused.to);
  if (fused.kind == Kind::place) {
    const int row = index / fused.width;
    reals[index] = indices[row] == index % fused.width ? fused.values[row] : 0;
    return;
  }
  const float* row = fused.values + index * fused.width;
  if (fused.kind == Kind::pick) {
    reals[index] = indices[index] >= 0 && indices[index] < fused.width ? row[indices[index]] : 0;
  } else if (fused.kind == Kind::argmax) {
    integers[index] = first_largest(row, fused.width);
  } else if (fused.kind == Kind::log_softmax) {
    log_softmax_of(row, fused.width, reals + index * fused.width);
  } else if (fused.kind == Kind::spread) {
    math::spread(row, static_cast<const float*>(fused.second) + index * fused.width, fused.width,
                 reals + index * fused.width);
  } else {
    integers[index] =
        math::choose(row, fused.width, static_cast<const float*>(fused.second)[index]);
  }
}

}  // namespace troupe::cuda
