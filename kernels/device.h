#pragma once

#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "learner_group.h"
#include "troupe/error.h"
#include "troupe/op.h"

namespace troupe {

/// A failure of the device itself, such as a lack of memory.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// Owns device memory. Only the device's kernels and copies may follow the address.
using DeviceMemory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

struct AddressRange {
  static AddressRange of(const void* address, std::size_t bytes) {
    const auto first = reinterpret_cast<std::uintptr_t>(address);
    return {first, first + bytes};
  }
  bool overlaps(AddressRange other) const { return begin < other.end && other.begin < end; }

  std::uintptr_t begin, end;
};

/// A kernel together with the addresses that it works on.
struct Launch {
  Kernel kernel;
  std::vector<void*> inputs;
  void* output = nullptr;
  void* scratch = nullptr;
  std::vector<AddressRange> reads, writes;
};

/// A copy of `rows` runs of `bytes`, which lie end to end at `from` and go `pitch` apart.
struct Transfer {
  enum class Kind : std::uint8_t { upload, download, copy };

  Kind kind;
  void* to;
  const void* from;
  std::size_t bytes;
  std::size_t rows = 1;
  std::size_t pitch = 0;
};

/// Carries out a transfer whose ends both lie in host memory.
inline void copy_on_host(const Transfer& transfer) {
  for (std::size_t row = 0; row < transfer.rows && transfer.bytes > 0; ++row) {
    std::memcpy(static_cast<std::byte*>(transfer.to) + row * transfer.pitch,
                static_cast<const std::byte*>(transfer.from) + row * transfer.bytes,
                transfer.bytes);
  }
}

/// A block of host memory, pinned, and its twin on a device. Copies between the two run beside the
/// device's other work. It may outlive the device, but not the host memory.
class Mirror {
 public:
  virtual ~Mirror() = default;

  /// Starts to fill the twin. Unfinished work may be reading it only if `release` followed that.
  virtual void upload() = 0;
  /// Makes the next upload wait for the work that the device has been given so far.
  virtual void release() = 0;
  /// The twin, complete for all work that the device is given from now on.
  virtual const std::byte* twin() = 0;
  /// Starts to fill the host memory with what the device's work so far leaves at `from`.
  virtual void download(const void* from) = 0;
  /// Waits for the last upload or download. Any thread may call it.
  virtual void wait() const = 0;
};

/// One ordered stream of work on a processor, used by one thread at a time. Copies and programs
/// may run late: host memory given to a copy belongs to the device until `synchronize` returns.
class Device {
 public:
  static constexpr std::size_t kAlignment = 64;
  /// The exception to that: an upload of fewer bytes has been read when it returns. For more, a
  /// device that reads late offers a mirror.
  static constexpr std::size_t kSmallUpload = 64 << 10;

  virtual ~Device() = default;

  /// Selects kernels; compare `KernelDef::device`.
  virtual std::string kind() const = 0;
  /// Kernels that work with this device's own handles and settings, and so are in no registry.
  virtual std::span<const KernelDef> own_kernels() const { return {}; }
  /// Whether launches that share no memory run at the same time.
  virtual bool overlaps_kernels() const { return false; }

  /// Zeroed and aligned to `kAlignment`.
  virtual DeviceMemory allocate(std::size_t bytes) = 0;
  /// Makes a mirror of host memory, or returns null where a plain transfer is no slower.
  virtual std::unique_ptr<Mirror> mirror(std::span<std::byte> /*host*/) { return nullptr; }

  virtual void transfer(const Transfer& transfer) = 0;
  void upload(void* to, const void* host, std::size_t bytes) {
    transfer({Transfer::Kind::upload, to, host, bytes});
  }
  void download(void* host, const void* from, std::size_t bytes) {
    transfer({Transfer::Kind::download, host, from, bytes});
  }
  void copy(void* to, const void* from, std::size_t bytes) {
    transfer({Transfer::Kind::copy, to, from, bytes});
  }

  /// Makes a program that runs the launches, as if in order, each time it is called.
  virtual std::function<void()> record(std::vector<Launch> launches) = 0;
  /// Starts whatever work has been held back in order to gather more.
  virtual void submit() {}
  virtual void synchronize() = 0;
  /// Whether `synchronize` would return at once.
  virtual bool is_idle() { return true; }
  /// Allows programs to skip their remaining kernels while `*flag` is set. Null ends that.
  virtual void abandon_work_on(const std::atomic<bool>* /*flag*/) {}
  virtual bool is_abandoned() const { return false; }

  /// From now on, the collective ops that are bound here exchange values within the group. All of
  /// its learners must call this together.
  virtual void join(std::shared_ptr<LearnerGroup> group) { group_ = std::move(group); }
  /// Null for a learner that is alone.
  LearnerGroup* group() const { return group_.get(); }

 private:
  std::shared_ptr<LearnerGroup> group_;
};

constexpr std::size_t align_up(std::size_t size, std::size_t unit = Device::kAlignment) {
  return (size + unit - 1) / unit * unit;
}

struct DeviceInfo {
  std::string name;
  std::string description;
};

/// What products may round their factors to. They keep 24, 11 and 8 bits. Sums are always f32.
enum class Precision : std::uint8_t { f32, tf32, bf16 };

struct DeviceSettings {
  Precision precision = Precision::f32;
  bool deterministic = true;      ///< Allows only algorithms that give the same bits in every run.
  bool own_convolutions = false;  ///< Uses our kernels in the place of cuDNN's where they apply.
  std::string memory_advice;      ///< Ends the message when memory runs out.
};

}  // namespace troupe
