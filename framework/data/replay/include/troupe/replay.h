#pragma once

#include "troupe/options.h"

namespace troupe {

/// How an agent's experience is kept and drawn again.
struct ReplaySettings {
  /// Reads an option for each member. The default of `importance_exponent` is its last value.
  static ReplaySettings read(const Options& options, const ReplaySettings& defaults);

  /// In steps; an episode's first observation takes one too.
  std::int64_t buffer_size = 1'000'000;
  std::int64_t batch_size = 256;
  std::int64_t warmup_steps = 1000;  ///< Before the first update.
  double updates_per_step = 1;
  std::int64_t n_step = 1;
  bool prioritized = false;
  double priority_exponent = 0.5;
  Schedule importance_exponent = Schedule::constant(0.5);
};

}  // namespace troupe
