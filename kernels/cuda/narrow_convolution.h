#pragma once

#include <cuda_runtime_api.h>

#include "cuda/convolution.h"
#include "device.h"

namespace troupe::cuda {

/// Our own kernels for convolutions of up to 64 channels, which leave most of cuDNN's tiles empty.
/// They read u8 pixels and our filters as they lie, and apply the bias and a ReLU themselves.
class NarrowConvolution {
 public:
  struct Arguments {
    const void* first;
    const float* second;
    float* to;
    const float* bias;  ///< These two are for the forward pass.
    bool relu;
  };

  static bool can_do(const Convolution& convolution, const cudaDeviceProp& card);
  NarrowConvolution(const Convolution& convolution, const cudaDeviceProp& card, Precision precision)
      : convolution_(convolution), processors_(card.multiProcessorCount), precision_(precision) {}

  /// The filter's gradient comes as this many filters, one after another, for the caller to sum.
  int slices() const;
  /// Every address must be a multiple of 16.
  void enqueue(cudaStream_t stream, const Arguments& arguments) const;

 private:
  Convolution convolution_;
  int processors_;
  Precision precision_;
};

}  // namespace troupe::cuda
