// The fused steps in which each element stands alone. Their maths is shared with the CPU.
#pragma once

#include <utility>

#include "cuda/fused_steps.h"
#include "cuda/launch.cuh"
#include "troupe/random.h"

namespace troupe::cuda {

/// Calls `visit` with a null pointer to the type at this place in the list.
template <class... Types, class Visit>
__device__ void with_entry(math::List<Types...> /*list*/, int place, Visit visit) {
  int at = 0;
  (void)((place == at++ && (visit(static_cast<const Types*>(nullptr)), true)) || ...);
}

template <int kLanes>
__device__ Pack<float, kLanes> input_of(const Elementwise<kLanes>& fused, int input, int index) {
  if ((fused.repeated >> input & 1) == 0) return load<kLanes>(fused.inputs[input] + index * kLanes);
  Pack<float, kLanes> values;
  for (float& value : values.at) value = *fused.inputs[input];
  return values;
}

template <class Function, class... Packs>
__device__ auto lane_by_lane(Function function, Packs... packs) {
  std::common_type_t<Packs...> result;
  for (int i = 0; i < static_cast<int>(sizeof result / sizeof(float)); ++i) {
    result.at[i] = function(packs.at[i]...);
  }
  return result;
}

template <int kLanes>
__device__ void perform(const Elementwise<kLanes>& fused, int index) {
  Pack<float, kLanes> x = input_of(fused, 0, index);
  const auto y = fused.inputs[1] != nullptr ? input_of(fused, 1, index) : x;
  const auto z = fused.inputs[2] != nullptr ? input_of(fused, 2, index) : x;
  with_entry(Functions{}, fused.function, [&]<class Function>(const Function*) {
    if constexpr (std::is_invocable_v<Function, float>) {
      x = lane_by_lane(Function{}, x);
    } else if constexpr (std::is_invocable_v<Function, float, float>) {
      x = lane_by_lane(Function{}, x, y);
    } else {
      x = lane_by_lane(Function{}, x, y, z);
    }
  });
  store(fused.to + index * kLanes, x);
}

__device__ inline void perform(const AddBias& fused, int index) {
  float value = fused.values[index] + fused.bias[index % fused.columns];
  with_entry(Functions{}, fused.function, [&]<class Function>(const Function*) {
    if constexpr (std::is_invocable_v<Function, float>) value = Function{}(value);
  });
  fused.values[index] = value;
}

__device__ inline void perform(const Cast& fused, int index) {
  using Types = math::List<float, double, std::uint8_t, std::int8_t, std::uint16_t, std::int16_t,
                           std::int32_t, std::int64_t>;  // in the order of DType
  with_entry(Types{}, static_cast<int>(fused.from_type), [&]<class From>(const From*) {
    const auto value = +static_cast<const From*>(fused.from)[index];
    if (fused.to_type == DType::f32) {
      static_cast<float*>(fused.to)[index] = static_cast<float>(value) * fused.scale;
    } else if (fused.to_type == DType::f64) {
      static_cast<double*>(fused.to)[index] = static_cast<double>(value);
    } else {
      static_cast<std::int32_t*>(fused.to)[index] = static_cast<std::int32_t>(value);
    }
  });
}

__device__ inline void perform(const Draw& fused, int index) {
  const std::uint64_t bits = Random(*fused.key).fork(fused.stream).at(index);
  const float level = math::unit_interval(bits);
  fused.to[index] =
      fused.normal ? math::box_muller(1 - level, math::unit_interval(bits >> 32)) : level;
}

__device__ inline void perform(const Deal& fused, int index) {
  const int unit = fused.dealer.unit(Random(fused.draw[0]), fused.draw[1], index % fused.count);
  fused.to[index] = fused.dealer.first_row(unit) + index / fused.count * fused.dealer.envs();
}

template <class Rule, int kState, int kScalars, int... kStates, int... kGiven>
__device__ void apply_rule(const Apply<Rule, kState, kScalars>& fused, int index,
                           std::integer_sequence<int, kStates...> /*state*/,
                           std::integer_sequence<int, kGiven...> /*scalars*/) {
  if (!math::takes_step(*fused.scale)) return;
  int at = index;
  if (fused.rows != nullptr) {
    const int row = fused.rows[index / fused.width];
    if (row < 0 || row >= fused.row_count) return;
    at = row * fused.width + index % fused.width;
  }
  float values[] = {fused.state[kStates][at]...};
  fused.rule(*fused.scalars[kGiven]..., *fused.scale * fused.gradient[index], values[kStates]...);
  ((fused.state[kStates][at] = values[kStates]), ...);
}

template <class Rule, int kState, int kScalars>
__device__ void perform(const Apply<Rule, kState, kScalars>& fused, int index) {
  apply_rule(fused, index, std::make_integer_sequence<int, kState>{},
             std::make_integer_sequence<int, kScalars>{});
}

}  // namespace troupe::cuda
