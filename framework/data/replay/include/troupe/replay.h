#pragma once

#include "troupe/options.h"

namespace troupe {

/// How an agent's experience is kept and drawn again.
struct ReplaySettings {
  /// Reads an option for each member. For `importance_exponent`, `defaults` gives the last value.
  static ReplaySettings read(const Options& options, const ReplaySettings& defaults);

  /// The capacity in steps. An episode's first observation takes up a step too.
  std::int64_t buffer_size = 1'000'000;
  std::int64_t batch_size = 256;
  std::int64_t warmup_steps = 1000;  ///< The steps to collect before the first update.
  double updates_per_step = 1;
  std::int64_t n_step = 1;
  bool prioritized = false;
  double priority_exponent = 0.5;
  Schedule importance_exponent = Schedule::constant(0.5);
  bool random_warmup = true;  ///< If not, the policy plays the warm-up steps.
};

}  // namespace troupe
