// The tasks that make binary weights.
#pragma once

#include "binary_math.h"
#include "cuda/launch.cuh"
#include "cuda/tasks.h"

namespace troupe::cuda {

/// In the order and precision of `math::find_scales`, so that all devices agree.
__device__ inline void perform(const FindScales& task, int index) {
  double total = 0;
  for (int row = 0; row < task.fan_in; ++row)
    total += math::abs(task.weights[row * task.filters + index]);
  task.scales[index] = static_cast<float>(total / task.fan_in);
}

__device__ inline void perform(const ScaleSigns& task, int index) {
  const float scale = task.scales[index % task.filters];
  task.to[index] = task.packed != nullptr ? math::unpacked(task.packed, index, scale)
                                          : math::Sign{}(task.weights[index]) * scale;
}

}  // namespace troupe::cuda
