#pragma once

#include <cstddef>

namespace troupe {

/// The exchanges among the learners of a run, in host memory. All must make the same calls in the
/// same order, and each call waits for the others. Once a wait has been given up, because another
/// learner seems to have died, every call returns at once and its result means nothing.
class Collectives {
 public:
  virtual ~Collectives() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual bool has_given_up() const = 0;

  /// Gives up the next call if that takes more than so many seconds.
  virtual void limit_next_wait(int /*seconds*/) {}

  virtual void sum(const float* own, float* total, std::size_t count) = 0;
  /// Lays every learner's `bytes` end to end, in the order of their ranks.
  virtual void gather(const void* own, void* all, std::size_t bytes) = 0;
};

}  // namespace troupe
