#pragma once

#include "troupe/error.h"

namespace troupe {

/// Throws `Error` with the problem unless the condition holds.
inline void require(bool holds, const char* problem) {
  if (!holds) throw Error(problem);
}

}  // namespace troupe
