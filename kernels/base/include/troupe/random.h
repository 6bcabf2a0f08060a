#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

/// Marks a function that a GPU may run too. A constexpr function needs no mark.
#ifdef __CUDACC__
#define TROUPE_HOST_DEVICE __host__ __device__
#else
#define TROUPE_HOST_DEVICE
#endif

namespace troupe {

/// A SplitMix64 generator. It is trivially copyable, so saving its bytes saves its stream, and it
/// gives the same numbers with every standard library.
class Random {
 public:
  constexpr Random() = default;
  constexpr explicit Random(std::uint64_t seed) : state_(mix(seed + kStride)) {}

  /// An independent stream for each label. Unlike seed + label, nearby seeds share no stream.
  constexpr Random fork(std::uint64_t label) const { return Random(mix(state_) ^ label); }

  /// What `bits` would return after `index` other calls. It lets kernels draw in any order.
  constexpr std::uint64_t at(std::uint64_t index) const {
    return mix(state_ + (index + 1) * kStride);
  }
  constexpr std::uint64_t bits() { return mix(state_ += kStride); }

  /// In [low, high).
  constexpr double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }
  /// In [0, count), for a count of at least 1.
  constexpr int below(int count) {
    return static_cast<int>(bits() % static_cast<std::uint64_t>(count));
  }
  /// Fisher-Yates; std::shuffle differs between standard libraries.
  template <class T>
  void shuffle(std::span<T> values) {
    for (int i = static_cast<int>(values.size()); i > 1; --i)
      std::swap(values[i - 1], values[below(i)]);
  }
  /// Draws from a normal distribution with mean 0 and standard deviation 1.
  TROUPE_HOST_DEVICE double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  static constexpr std::uint64_t kStride = 0x9e3779b97f4a7c15;
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t state_ = 0;
};

}  // namespace troupe
