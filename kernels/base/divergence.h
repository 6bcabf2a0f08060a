#pragma once

#include <span>

#include "troupe/error.h"

namespace troupe {

/// Training has produced numbers that are not finite. It ends the run, as no restart can help.
class Divergence : public Error {
 public:
  using Error::Error;
};

bool all_finite(std::span<const float> values);

}  // namespace troupe
