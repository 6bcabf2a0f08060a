#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace troupe {

/// Sets how this thread treats denormal numbers, while it lives.
class FloatMode {
 public:
#ifdef __x86_64__
  static unsigned current() { return _mm_getcsr(); }
  /// The mode that treats denormals as zero. Optimizer slots decay into that very slow range.
  static unsigned flushing() { return current() | kFlushResults | kFlushInputs; }
  explicit FloatMode(unsigned mode) : saved_(current()) { _mm_setcsr(mode); }
  ~FloatMode() { _mm_setcsr(saved_); }
#else
  static unsigned current() { return 0; }
  static unsigned flushing() { return 0; }
  explicit FloatMode(unsigned mode) : saved_(mode) {}
#endif
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushInputs = 0x0040;
  [[maybe_unused]] unsigned saved_;
};

}  // namespace troupe
