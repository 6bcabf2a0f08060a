// The tasks that look along an axis. Every sum has a fixed order, so each run gives the same bits.
#pragma once

#include "cuda/launch.cuh"
#include "cuda/tasks.h"

namespace troupe::cuda {

/// The count of indices is a multiple of a warp, so every lane reaches the shuffles.
__device__ inline void perform(const PartialSums& task, int index) {
  const int side_by_side = kWarp / task.lanes;
  const int output = index / kWarp * side_by_side + index % side_by_side;
  const int lane = index % kWarp / side_by_side;
  float total = 0;
  if (output < task.outputs) {
    const int part = output / task.inner;
    const float* from =
        task.from + part / task.parts * task.size * task.inner + output % task.inner;
    constexpr int kLoadsInFlight = 8;
    const int stride = task.parts * task.lanes;
    for (int first = part % task.parts * task.lanes + lane; first < task.size;
         first += kLoadsInFlight * stride) {
      float values[kLoadsInFlight];
      for (int i = 0; i < kLoadsInFlight; ++i) {
        values[i] = i * stride < task.size - first ? from[(first + i * stride) * task.inner] : 0;
      }
      for (const float value : values) total += task.squares ? value * value : value;
    }
  }
  for (int distance = kWarp / 2; distance >= side_by_side; distance /= 2) {
    total += __shfl_xor_sync(kWholeWarp, total, distance);
  }
  if (lane == 0 && output < task.outputs) task.to[output] = total;
}

__device__ inline void perform(const ReverseScan& task, int column) {
  float total = 0;
  for (int at = (task.steps - 1) * task.columns + column; at >= 0; at -= task.columns) {
    task.to[at] = total = task.values[at] + task.factors[at] * total;
  }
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

__device__ inline void perform(const RowOp& task, int index) {
  using Kind = RowOp::Kind;
  const auto* indices = static_cast<const std::int32_t*>(task.second);
  auto* reals = static_cast<float*>(task.to);
  auto* integers = static_cast<std::int32_t*>(task.to);
  if (task.kind == Kind::place) {
    const int row = index / task.width;
    reals[index] = indices[row] == index % task.width ? task.values[row] : 0;
    return;
  }
  const float* row = task.values + index * task.width;
  if (task.kind == Kind::pick) {
    reals[index] = indices[index] >= 0 && indices[index] < task.width ? row[indices[index]] : 0;
  } else if (task.kind == Kind::argmax) {
    integers[index] = first_largest(row, task.width);
  } else if (task.kind == Kind::log_softmax) {
    log_softmax_of(row, task.width, reals + index * task.width);
  } else if (task.kind == Kind::spread) {
    math::spread(row, static_cast<const float*>(task.second) + index * task.width, task.width,
                 reals + index * task.width);
  } else {
    integers[index] = math::choose(row, task.width, static_cast<const float*>(task.second)[index]);
  }
}

}  // namespace troupe::cuda
