// What the parts of the emulator share. They follow NVIDIA's documentation, and take the least
// convenient behaviour that it allows.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <mutex>

#include "controls.h"

namespace emulator {

/// Every entry point holds this, so all work runs on the thread that waits for it.
std::unique_lock<std::recursive_mutex> enter();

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
