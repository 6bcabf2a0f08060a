// The tasks that rearrange elements. An index out of range selects zeros, never other memory.
#pragma once

#include "cuda/launch.cuh"
#include "cuda/tasks.h"

namespace troupe::cuda {

template <class Unit>
__device__ void copy_as(void* to, std::int64_t to_index, const void* from,
                        std::int64_t from_index) {
  static_cast<Unit*>(to)[to_index] =
      from == nullptr ? Unit{} : static_cast<const Unit*>(from)[from_index];
}

/// A null `from` gives zeros.
__device__ inline void copy_unit(int unit, void* to, std::int64_t to_index, const void* from,
                                 std::int64_t from_index) {
  if (unit == 16) return copy_as<uint4>(to, to_index, from, from_index);
  if (unit == 4) return copy_as<std::uint32_t>(to, to_index, from, from_index);
  if (unit == 8) return copy_as<std::uint64_t>(to, to_index, from, from_index);
  if (unit == 2) return copy_as<std::uint16_t>(to, to_index, from, from_index);
  copy_as<std::uint8_t>(to, to_index, from, from_index);
}

__device__ inline void perform(const Move& task, int index) {
  const int row = index / task.run;
  const int column = index % task.run;
  copy_unit(task.unit, task.to, row * task.to_pitch + column, task.from,
            row * task.from_pitch + column);
}

__device__ inline void perform(const Rearrange& task, int index) {
  const int run = index / task.run;
  const int pair = run / task.c_size;
  copy_unit(task.unit, task.to, index, task.from,
            pair / task.b_size * task.strides[0] + pair % task.b_size * task.strides[1] +
                run % task.c_size * task.strides[2] + index % task.run);
}

__device__ inline void perform(const GatherRows& task, int index) {
  const std::int64_t row = task.indices[index / task.run];
  copy_unit(task.unit, task.to, index, row >= 0 && row < task.rows ? task.from : nullptr,
            row * task.run + index % task.run);
}

}  // namespace troupe::cuda
