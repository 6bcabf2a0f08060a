#pragma once

#include <vector>

#include "cuda/fused_steps.h"
#include "cuda/status.h"
#include "device.h"

namespace troupe::cuda {

/// The copies of one stream. A round makes dozens of small ones, and each call of the runtime costs
/// microseconds. So they pass through pinned memory, and one kernel does all that have gathered.
class Transfers {
 public:
  explicit Transfers(cudaStream_t stream) : stream_(stream) {}

  void add(const Transfer& transfer);
  /// Enqueues the copies that have gathered on the stream.
  void flush();
  /// Waits for the stream, and hands the downloads over.
  void finish();

 private:
  static constexpr std::size_t kBlockBytes = 1 << 20;

  /// Room in pinned memory, until `finish`.
  std::byte* borrow(std::size_t bytes);
  void gather(const Transfer& transfer);
  void copy_large(const Transfer& transfer);

  cudaStream_t stream_;
  std::vector<Transfer> gathered_;
  std::vector<Transfer> to_hand_over_;
  std::vector<Owned<void*, cudaFreeHost>> blocks_;
  std::size_t borrowed_ = 0;
};

}  // namespace troupe::cuda
