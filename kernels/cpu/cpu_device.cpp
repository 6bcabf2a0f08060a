#include "cpu/cpu_device.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "troupe/error.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace troupe {
namespace {

/// Treats denormal numbers as zero while it lives. Optimizer slots decay into that range, where
/// arithmetic is many times slower. Users' code runs outside it and keeps the default.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResults | kFlushInputs); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushInputs = 0x0040;
  unsigned saved_;
#endif
};

}  // namespace

DeviceMemory CpuDevice::allocate(std::size_t bytes) {
  const std::size_t size = align_up(std::max<std::size_t>(bytes, 1));
  void* memory = std::aligned_alloc(kAlignment, size);
  if (memory == nullptr) throw DeviceError(fmt::format("out of memory allocating {} bytes", bytes));
  std::memset(memory, 0, size);
  return {static_cast<std::byte*>(memory), [](std::byte* owned) { std::free(owned); }};
}

std::function<void()> CpuDevice::record(std::vector<Launch> launches) {
  return [this, launches = std::move(launches)] {
    [[maybe_unused]] const FlushDenormals flush;
    for (const Launch& launch : launches) {
      if (abandon_ != nullptr && abandon_->load(std::memory_order_relaxed)) return;
      launch.kernel.run({launch.inputs.data(), launch.output, launch.scratch});
    }
  };
}

}  // namespace troupe
