#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "troupe/op.h"

namespace troupe {

/// Owns device memory. Only the device's kernels and copies may follow the address.
using DeviceMemory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// A kernel together with the addresses that it works on.
struct Launch {
  Kernel kernel;
  std::vector<void*> inputs;
  void* output = nullptr;
  void* scratch = nullptr;
};

/// One ordered stream of work on a processor, used by one thread at a time. Copies and programs
/// may run late: host memory given to a copy belongs to the device until `synchronize` returns.
class Device {
 public:
  static constexpr std::size_t kAlignment = 64;

  virtual ~Device() = default;

  /// Selects kernels; compare `KernelDef::device`.
  virtual std::string kind() const = 0;
  /// Zeroed and aligned to `kAlignment`.
  virtual DeviceMemory allocate(std::size_t bytes) = 0;
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Makes a program that runs the launches in order each time it is called.
  virtual std::function<void()> record(std::vector<Launch> launches) = 0;
  virtual void synchronize() = 0;
  /// Allows programs to skip their remaining kernels while `*flag` is set. Null ends that.
  virtual void abandon_work_on(const std::atomic<bool>* /*flag*/) {}
};

constexpr std::size_t align_up(std::size_t size, std::size_t unit = Device::kAlignment) {
  return (size + unit - 1) / unit * unit;
}

struct DeviceInfo {
  std::string name;
  std::string description;
};

std::vector<DeviceInfo> list_devices();

/// Turns "auto", "cpu", "cuda" or "cuda:N" into the name of a usable device, or throws
/// `ConfigError` with the reason.
std::string choose_device(std::string_view request);

/// A new stream on the device that `choose_device` named.
std::unique_ptr<Device> open_device(std::string_view name);

}  // namespace troupe
