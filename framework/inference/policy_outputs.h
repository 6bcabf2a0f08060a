// What a trained policy gives beside its action, and how it samples. Every way to use one shares
// it.
#pragma once

#include <array>
#include <span>

#include "troupe/random.h"

namespace troupe {

/// In the order of `TroupePolicyOutput`.
inline constexpr std::array kPolicyOutputs{"value", "probabilities", "q_values", "mean",
                                           "deviation"};

/// Far above it, a choice that an agent has masked by itself would no longer have the probability
/// 0.
constexpr double kHighestTemperature = 1e6;

inline void draw_noise(Random& random, bool continuous, std::span<float> noise) {
  for (float& x : noise) x = static_cast<float>(continuous ? random.normal() : random.uniform());
}

}  // namespace troupe
