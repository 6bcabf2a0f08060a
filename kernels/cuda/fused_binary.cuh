// The fused steps that make binary weights.
#pragma once

#include "binary_math.h"
#include "cuda/fused_steps.h"
#include "cuda/launch.cuh"

namespace troupe::cuda {

/// In the order and precision of `math::find_scales`, so that all devices agree.
__device__ inline void perform(const FindScales& fused, int index) {
  double total = 0;
  for (int row = 0; row < fused.fan_in; ++row)
    total += math::abs(fused.weights[row * fused.filters + index]);
  fused.scales[index] = static_cast<float>(total / fused.fan_in);
}

__device__ inline void perform(const ScaleSigns& fused, int index) {
  const float scale = fused.scales[index % fused.filters];
  fused.to[index] = fused.packed != nullptr ? math::unpacked(fused.packed, index, scale)
                                            : math::Sign{}(fused.weights[index]) * scale;
}

}  // namespace troupe::cuda
