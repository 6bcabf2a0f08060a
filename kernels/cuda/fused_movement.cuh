// The fused steps that rearrange elements. An index out of range selects zeros, never other memory.
#pragma once

#include <cstdio>
#include "cuda/fused_steps.h"
#include "cuda/launch.cuh"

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

__device__ inline void perform(const Move& fused, int index) {
  const int row = index / fused.run;
  const int column = index % fused.run;
  copy_unit(fused.unit, fused.to, row * fused.to_pitch + column, fused.from,
            row * fused.from_pitch + column);
}

__device__ inline void perform(const Rearrange& fused, int index) {
  const int run = index / fused.run;
  const int pair = run / fused.c_size;
  copy_unit(fused.unit, fused.to, index, fused.from,
            pair / fused.b_size * fused.strides[0] + pair % fused.b_size * fused.strides[1] +
                run % fused.c_size * fused.strides[2] + index % fused.run);
}

__device__ inline void perform(const GatherRows& fused, int index) {
  const std::int64_t row = fused.indices[index / fused.run];
  copy_unit(fused.unit, fused.to, index, row >= 0 && row < fused.rows ? fused.from : nullptr,
            row * fused.run + index % fused.run);
}

__device__ inline void perform(const FirstPlaces& fused, int index) {
  int first = 0;
  while (fused.indices[first] != fused.indices[index]) ++first;
  fused.to[index] = first;
}

__device__ inline void perform(const ScatterAdd& fused, int index) {
  const int own = index / fused.width, column = index % fused.width, row = fused.indices[own];
  if (fused.first_places[own] != own || row < 0 || row >= fused.rows) return;
  float total = 0;
  for (int i = own; i < fused.count; ++i) {
    if (fused.indices[i] == row) total += fused.values[i * fused.width + column];
  }
  fused.to[row * fused.width + column] = total;
}

__device__ inline void perform(const Print& fused, int /*index*/) {
  fused.printout.show(fused.values,
                      [](auto... arguments) { printf(math::Printout::kFormat, arguments...); });
}

}  // namespace troupe::cuda
