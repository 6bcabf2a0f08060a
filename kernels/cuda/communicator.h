#pragma once

#include <cuda_runtime_api.h>

#include "collectives.h"

namespace troupe::cuda {

/// The GPUs of a run's learners, joined by NCCL. That library is loaded only when one is made.
/// NCCL's side lasts until the process ends, since closing it would wait for learners that go on.
class Communicator {
 public:
  /// All learners make theirs together, each with its GPU current. Throws
  /// `DeviceError` if NCCL is missing or fails.
  Communicator(Collectives& learners, cudaStream_t stream);

  // These are as in `Collectives`, but for device memory, and they only enqueue their work.
  void sum(const float* own, float* total, std::size_t count) const;
  void gather(const void* own, void* all, std::size_t bytes) const;

 private:
  void* handle_ = nullptr;
  cudaStream_t stream_;
};

}  // namespace troupe::cuda
