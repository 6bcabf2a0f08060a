#pragma once

#include <cuda_runtime_api.h>

#include "collectives.h"

namespace troupe::cuda {

/// The GPUs of a run's learners, joined by NCCL. That library is loaded only when one is made.
class Communicator {
 public:
  /// All learners make theirs together, each with its GPU current. Throws
  /// `DeviceError` if NCCL is missing or fails.
  Communicator(Collectives& learners, cudaStream_t stream);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  /// The graphs that captured its calls must be gone by then.
  ~Communicator();

  // These are as in `Collectives`, but for device memory, and they only enqueue their work.
  void sum(const float* own, float* total, std::size_t count) const;
  void gather(const void* own, void* all, std::size_t bytes) const;

 private:
  void* handle_ = nullptr;
  cudaStream_t stream_;
};

}  // namespace troupe::cuda
