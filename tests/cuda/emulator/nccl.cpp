// NCCL among the processes of one machine. They meet in a file that the id names, when the work
// runs.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <thread>

#include "machine.h"

namespace {

using UniqueId = std::array<char, 128>;
constexpr int kSuccess = 0, kSystemError = 2, kInvalidArgument = 4;
constexpr int kUint8 = 1, kFloat32 = 7, kSum = 0;

struct Shared {
  static constexpr std::size_t kMostBytes = 8 << 20;

  std::atomic<int> arrivals;
  std::array<std::size_t, 8> sizes;
  std::array<std::array<std::byte, kMostBytes>, 8> offered;
};

struct Communicator {
  void meet() {
    ++shared->arrivals;
    for (++meetings; shared->arrivals < meetings * ranks;) std::this_thread::yield();
  }

  /// Calls `take(rank, its bytes)` for each. Ranks that are in different calls end the process.
  int exchange(const void* own, std::size_t bytes, const void* to, std::size_t to_bytes,
               cudaStream_t stream, const std::function<void(int, const std::byte*)>& take) {
    const auto lock = emulator::enter();
    if (bytes > Shared::kMostBytes || !emulator::is_device_memory(own, bytes) ||
        !emulator::is_device_memory(to, to_bytes))
      return kInvalidArgument;
    const auto work = [=, this] {
      std::memcpy(shared->offered.at(rank).data(), own, shared->sizes.at(rank) = bytes);
      meet();
      for (int other = 0; other < ranks; ++other) {
        if (shared->sizes.at(other) != bytes) std::abort();
        take(other, shared->offered.at(other).data());
      }
      meet();
    };
    return emulator::enqueue(stream, work) == cudaSuccess ? kSuccess : kInvalidArgument;
  }

  Shared* shared;
  int ranks, rank, meetings = 0;
};

}  // namespace

extern "C" {

const char* ncclGetErrorString(int /*status*/) { return "refused by the emulator"; }

int ncclGetUniqueId(UniqueId* id) {
  const std::string name =
      std::filesystem::temp_directory_path() / ("troupe-nccl-" + std::to_string(getpid()));
  *id = {};
  name.copy(id->data(), id->size() - 1);
  return kSuccess;
}

int ncclCommInitRank(void** handle, int ranks, UniqueId id, int rank) {
  const int file = open(id.data(), O_RDWR | O_CREAT, 0600);
  if (file < 0 || ftruncate(file, sizeof(Shared)) != 0) return kSystemError;
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  auto* communicator = new Communicator{static_cast<Shared*>(memory), ranks, rank};
  communicator->meet();
  unlink(id.data());
  *handle = communicator;
  return kSuccess;
}

int ncclAllReduce(const float* own, float* total, std::size_t count, int type, int operation,
                  void* handle, cudaStream_t stream) {
  if (type != kFloat32 || operation != kSum) return kInvalidArgument;
  const auto add = [=](int rank, const std::byte* its) {
    for (std::size_t i = 0; i < count; ++i)
      total[i] = (rank == 0 ? 0 : total[i]) + reinterpret_cast<const float*>(its)[i];
  };
  const std::size_t bytes = count * sizeof(float);
  return static_cast<Communicator*>(handle)->exchange(own, bytes, total, bytes, stream, add);
}

int ncclAllGather(const void* own, void* all, std::size_t count, int type, void* handle,
                  cudaStream_t stream) {
  if (type != kUint8) return kInvalidArgument;
  auto* communicator = static_cast<Communicator*>(handle);
  const auto place = [=](int rank, const std::byte* its) {
    std::memcpy(static_cast<std::byte*>(all) + rank * count, its, count);
  };
  return communicator->exchange(own, count, all, count * communicator->ranks, stream, place);
}

}  // extern "C"
