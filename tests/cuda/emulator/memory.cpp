#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "machine.h"

namespace emulator {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kAddressSpace = std::size_t{64} << 30;

class Blocks {
 public:
  bool holds(const void* address, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(address);
    auto block = sizes.upper_bound(first);
    return block != sizes.begin() && (--block, first + bytes <= block->first + block->second);
  }
  bool touches(const void* address, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(address);
    auto block = sizes.lower_bound(first + bytes);
    return block != sizes.begin() && (--block, first < block->first + block->second);
  }

  std::map<const char*, std::size_t> sizes;
};

/// Blocks lie a page apart in one region, which is open only to the device's work.
struct Memory {
  char* base = static_cast<char*>(
      mmap(nullptr, kAddressSpace, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::size_t end = 0;
  std::size_t used = 0;
  int accesses = 0;
  Blocks device, pinned;
};

Memory& memory() {
  static auto* const only = new Memory;
  return *only;
}

std::size_t with_gap(std::size_t bytes) { return (bytes / kPage + 2) * kPage; }

/// Waits for the device first, as the calls that release memory do.
cudaError_t release(Blocks& blocks, void* address, const std::function<void(std::size_t)>& free) {
  const auto lock = enter();
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  const auto block = blocks.sizes.find(static_cast<char*>(address));
  if (block == blocks.sizes.end()) return cudaErrorInvalidValue;
  finish_all_streams();
  free(blocks.sizes.extract(block).mapped());
  return cudaSuccess;
}

}  // namespace

bool is_device_memory(const void* address, std::size_t bytes) {
  return memory().device.holds(address, bytes);
}

bool is_pinned(const void* address, std::size_t bytes) {
  return memory().pinned.holds(address, bytes);
}

DeviceAccess::DeviceAccess() {
  if (memory().accesses++ == 0) mprotect(memory().base, memory().end, PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  if (--memory().accesses == 0) mprotect(memory().base, memory().end, PROT_NONE);
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  const auto lock = enter();
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  Memory& all = memory();
  if (all.device.sizes.empty()) all.end = 0;
  if (all.used + size > controls().memory || all.end + with_gap(size) > kAddressSpace) {
    return cudaErrorMemoryAllocation;
  }
  ++controls().allocations;
  char* block = all.base + all.end;
  all.end += with_gap(size);
  all.used += all.device.sizes[block] = size;
  ASAN_POISON_MEMORY_REGION(block, with_gap(size));
  ASAN_UNPOISON_MEMORY_REGION(block, size);
  const DeviceAccess access;
  *devPtr = std::memset(block, 0xff, size);  // NaN, for whoever counts on zeros
  return cudaSuccess;
}

cudaError_t cudaFree(void* devPtr) {
  return release(memory().device, devPtr, [&](std::size_t size) {
    memory().used -= size;
    madvise(devPtr, with_gap(size), MADV_DONTNEED);
    ASAN_POISON_MEMORY_REGION(devPtr, with_gap(size));
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto lock = enter();
  *total = controls().memory;
  *free = *total - std::min(memory().used, *total);
  return cudaSuccess;
}

static cudaError_t pin(void* ptr, size_t size) {
  const auto lock = enter();
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (memory().pinned.touches(ptr, size)) return cudaErrorHostMemoryAlreadyRegistered;
  ++controls().allocations;
  memory().pinned.sizes[static_cast<char*>(ptr)] = size;
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* ptr, size_t size, unsigned /*flags*/) {
  return controls().can_register ? pin(ptr, size) : cudaErrorNotSupported;
}

cudaError_t cudaHostUnregister(void* ptr) {
  return release(memory().pinned, ptr, [](std::size_t) {});
}

cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned /*flags*/) {
  *pHost = std::memset(std::aligned_alloc(kPage, with_gap(size)), 0xff, size);
  const cudaError_t status = pin(*pHost, size);
  if (status != cudaSuccess) std::free(*pHost);
  return status;
}

cudaError_t cudaFreeHost(void* ptr) {
  return release(memory().pinned, ptr, [&](std::size_t) { std::free(ptr); });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  const auto lock = enter();
  if (!is_device_memory(devPtr, count)) return cudaErrorInvalidValue;
  return enqueue(stream, [=] { std::memset(devPtr, value, count); });
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  const auto lock = enter();
  if (width > dpitch || width > spitch) return cudaErrorInvalidPitchValue;
  const auto is_as_stated = [&](const void* address, std::size_t pitch, bool on_device) {
    const std::size_t bytes = (height - 1) * pitch + width;
    if (on_device) return is_device_memory(address, bytes);
    if (is_pinned(address, bytes)) return true;
    ++controls().pageable_copies;
    return !memory().device.touches(address, bytes) && !memory().pinned.touches(address, bytes);
  };
  const bool within = kind == cudaMemcpyDeviceToDevice;
  if (!is_as_stated(dst, dpitch, within || kind == cudaMemcpyHostToDevice) ||
      !is_as_stated(src, spitch, within || kind == cudaMemcpyDeviceToHost)) {
    return cudaErrorInvalidValue;
  }
  note_copy(stream, kind, width * height);
  return enqueue(stream, [=] {
    for (std::size_t row = 0; row < height; ++row) {
      std::memcpy(static_cast<char*>(dst) + row * dpitch,
                  static_cast<const char*>(src) + row * spitch, width);
    }
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(dst, count, src, count, count, 1, kind, stream);
}
