// Every use of cuDNN's convolution and pooling calls, which cuDNN 9 marks as deprecated.
#pragma once

#include "cuda/context.h"
#include "cuda/convolution.h"

namespace troupe::cuda {

/// All tensors are f32 and channels-last, and a filter is [out, size, size, in].
struct CudnnConvolution {
  std::function<void(const float* first, const float* second, float* to, void* workspace)> enqueue;
  std::size_t workspace_bytes;
};
/// The algorithm is chosen once for each shape, and kept while the process lives.
CudnnConvolution cudnn_convolution(Context& context, const Convolution& convolution);

std::function<void(const float* from, float* to)> cudnn_max_pool(Context& context,
                                                                 const Window& window);

}  // namespace troupe::cuda
