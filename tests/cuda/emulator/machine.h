// What the parts of the emulator share. They follow NVIDIA's documentation, and take the least
// convenient behaviour that it allows.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>

#include <bit>
#include "controls.h"

namespace emulator {

/// Every entry point holds this, so all work runs on the thread that waits for it.
std::unique_lock<std::recursive_mutex> enter();

/// Rounds to so many significant bits, with ties to even.
inline float rounded(float value, int bits) {
  if (bits == 24 || value != value) return value;
  const auto raw = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t unit = 1U << (24 - bits);
  return std::bit_cast<float>((raw + unit / 2 - ((raw & unit) == 0 ? 1 : 0)) & ~(unit - 1));
}

/// Whether all of the bytes lie in one live allocation.
bool is_device_memory(const void* address, std::size_t bytes);
bool is_pinned(const void* address, std::size_t bytes);

/// Device memory can be touched only while one of these lives; otherwise that is a segfault.
struct DeviceAccess {
  DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();
};

/// The work runs once something waits for it. The default stream is refused.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
void note_copy(cudaStream_t stream, cudaMemcpyKind kind, std::size_t bytes);
void finish_all_streams();

/// For a call that allocates or waits: if this thread is capturing, spoils that and returns true.
bool breaks_capture();

}  // namespace emulator
