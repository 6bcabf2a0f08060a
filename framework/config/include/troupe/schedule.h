#pragma once

#include <cstdint>

namespace troupe {

/// A value that moves from `from` to `to` over the first `steps` steps of a run, and stays there.
/// It is a function of the step count alone, so a resumed run picks it up where it was.
struct Schedule {
  enum class Curve : std::uint8_t { linear, cosine, exponential, cyclic };

  static Schedule constant(double value) { return {value, value}; }

  double at(std::int64_t step) const;
  bool is_constant() const { return from == to; }

  double from = 0;
  double to = 0;
  /// The step at which the value reaches `to`. A cyclic schedule then starts again at `from`.
  std::int64_t steps = 1;
  Curve curve = Curve::linear;
  std::int64_t start = 0;  ///< Before this step the value is `from`.
};

}  // namespace troupe
