#pragma once

#include <memory>
#include <span>

#include "cuda/status.h"
#include "device.h"

namespace troupe::cuda {

/// Captures the launches as one CUDA graph. A node waits only for those that it shares memory with,
/// so independent branches run at once, and each run of small fused steps is a single node.
std::shared_ptr<CUgraphExec_st> capture(cudaStream_t stream, std::span<const Launch> launches);

}  // namespace troupe::cuda
