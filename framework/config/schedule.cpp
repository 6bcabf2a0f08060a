#include "troupe/schedule.h"

#include <cmath>
#include <numbers>

namespace troupe {

double Schedule::at(std::int64_t step) const {
  if (step < start) return from;
  if (curve == Curve::cyclic && steps > start) step = start + (step - start) % (steps - start);
  if (step >= steps || is_constant()) return to;
  const double done = static_cast<double>(step - start) / static_cast<double>(steps - start);
  if (curve == Curve::exponential) return from * std::pow(to / from, done);
  if (curve == Curve::cosine)
    return std::lerp(from, to, (1 - std::cos(std::numbers::pi * done)) / 2);
  return std::lerp(from, to, done);
}

}  // namespace troupe
