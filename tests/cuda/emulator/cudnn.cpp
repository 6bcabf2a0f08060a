// The calls of cuDNN that need a handle. Descriptors are the real library's: it checks them, says
// what they hold and gives the sizes of results.
#include <cudnn.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "machine.h"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace emulator {
namespace {

/// Sizes and strides in cuDNN's order: N, C, H, W for a tensor and K, C, R, S for a filter.
struct Array {
  explicit Array(cudnnTensorDescriptor_t tensor) {
    valid = cudnnGetTensor4dDescriptor(tensor, &type, &n, &c, &h, &w, &strides[0], &strides[1],
                                       &strides[2], &strides[3]) == CUDNN_STATUS_SUCCESS;
  }
  explicit Array(cudnnFilterDescriptor_t filter) {
    cudnnTensorFormat_t format{};
    valid =
        cudnnGetFilter4dDescriptor(filter, &type, &format, &n, &c, &h, &w) == CUDNN_STATUS_SUCCESS;
    const bool last = format == CUDNN_TENSOR_NHWC;
    strides[0] = c * h * w;
    strides[1] = last ? 1 : h * w;
    strides[2] = last ? w * c : w;
    strides[3] = last ? c : 1;
  }

  long at(long i, long channel, long y, long x) const {
    return i * strides[0] + channel * strides[1] + y * strides[2] + x * strides[3];
  }
  std::size_t size() const { return at(n - 1, c - 1, h - 1, w - 1) + 1; }
  bool has_sizes(const int (&sizes)[4]) const {
    return n == sizes[0] && c == sizes[1] && h == sizes[2] && w == sizes[3];
  }
  bool describes(const void* memory) const {
    return valid && type == CUDNN_DATA_FLOAT && is_device_memory(memory, size() * sizeof(float));
  }

  bool valid;
  cudnnDataType_t type{};
  int n = 0, c = 0, h = 0, w = 0;
  int strides[4] = {};
};

/// to = alpha result + beta to, where a beta of 0 does not read `to`.
struct Blend {
  Blend(const void* alpha, const void* beta)
      : scale(*static_cast<const float*>(alpha)), kept(*static_cast<const float*>(beta)) {}
  void operator()(double result, float& to) const {
    to = static_cast<float>(scale * result + (kept == 0 ? 0 : kept * to));
  }

  float scale, kept;
};

cudnnStatus_t submit(cudnnHandle_t handle, std::function<void()> work) {
  return enqueue(handle->stream, std::move(work)) == cudaSuccess ? CUDNN_STATUS_SUCCESS
                                                                 : CUDNN_STATUS_EXECUTION_FAILED;
}

// Every pass offers these algorithms, best first.
constexpr int kUnsupported = 2;
constexpr int kFailsLate = 3;    // is refused only when it is run
constexpr int kWithAtomics = 0;  // not deterministic, which shows in the last bit
constexpr int kOrdinary = 1;
constexpr std::size_t kWorkspaceBytes = 1000;

template <class Perf>
cudnnStatus_t rank(int requested, int* returned, Perf* results) {
  if (requested < 1) return CUDNN_STATUS_BAD_PARAM;
  *returned = 0;
  for (const int algorithm : {kUnsupported, kFailsLate, kWithAtomics, kOrdinary}) {
    if (*returned == requested) break;
    results[(*returned)++] = {
        .algo = static_cast<decltype(Perf::algo)>(algorithm),
        .status = algorithm == kUnsupported ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS,
        .determinism = algorithm == kWithAtomics ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC};
  }
  return CUDNN_STATUS_SUCCESS;
}

/// The calls that time algorithms allocate, and wait for the device.
template <class Perf>
cudnnStatus_t time_and_rank(int requested, int* returned, Perf* results) {
  const auto lock = enter();
  ++controls().allocations;
  return breaks_capture() ? CUDNN_STATUS_INTERNAL_ERROR : rank(requested, returned, results);
}

cudnnStatus_t workspace_size(int algorithm, size_t* bytes) {
  *bytes = kWorkspaceBytes;
  return algorithm == kUnsupported ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

struct Convolution {
  /// Calls `term(index in x, index in w, index in y)` for every product of the forward pass.
  template <class Term>
  void for_each_term(Term term) const {
    const bool flips = mode == CUDNN_CONVOLUTION;
    for (int at = 0; at < y.n * y.h * y.w; ++at) {
      const int image = at / (y.h * y.w);
      const int p = at / y.w % y.h;
      const int q = at % y.w;
      for (int tap = 0; tap < w.h * w.w; ++tap) {
        const int r = tap / w.w;
        const int s = tap % w.w;
        const int row = p * stride_h - pad_h + (flips ? w.h - 1 - r : r) * dilation_h;
        const int column = q * stride_w - pad_w + (flips ? w.w - 1 - s : s) * dilation_w;
        if (row < 0 || row >= x.h || column < 0 || column >= x.w) continue;
        for (int k = 0; k < w.n; ++k) {
          for (int c = 0; c < w.c; ++c)
            term(x.at(image, c, row, column), w.at(k, c, r, s), y.at(image, k, p, q));
        }
      }
    }
  }

  Array x, w, y;
  int pad_h = 0, pad_w = 0, stride_h = 0, stride_w = 0, dilation_h = 0, dilation_w = 0;
  cudnnConvolutionMode_t mode{};
};

struct Operands {
  cudnnTensorDescriptor_t x_descriptor;
  cudnnFilterDescriptor_t w_descriptor;
  cudnnTensorDescriptor_t y_descriptor;
  const void *x, *w, *y;
  void* result;  ///< One of the three, which is computed from the other two.
};

cudnnStatus_t convolve(cudnnHandle_t handle, const Operands& given,
                       cudnnConvolutionDescriptor_t descriptor, int algorithm, void* workspace,
                       size_t workspace_bytes, Blend blend) {
  const auto lock = enter();
  Convolution c{Array(given.x_descriptor), Array(given.w_descriptor), Array(given.y_descriptor)};
  cudnnDataType_t type{};
  int sizes[4] = {};
  if (cudnnGetConvolution2dDescriptor(descriptor, &c.pad_h, &c.pad_w, &c.stride_h, &c.stride_w,
                                      &c.dilation_h, &c.dilation_w, &c.mode,
                                      &type) != CUDNN_STATUS_SUCCESS ||
      cudnnGetConvolution2dForwardOutputDim(descriptor, given.x_descriptor, given.w_descriptor,
                                            &sizes[0], &sizes[1], &sizes[2],
                                            &sizes[3]) != CUDNN_STATUS_SUCCESS ||
      type != CUDNN_DATA_FLOAT || c.x.c != c.w.c || !c.y.has_sizes(sizes) ||
      !c.x.describes(given.x) || !c.w.describes(given.w) || !c.y.describes(given.y) ||
      workspace_bytes < kWorkspaceBytes || !is_device_memory(workspace, workspace_bytes)) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  if (algorithm == kUnsupported || algorithm == kFailsLate) return CUDNN_STATUS_NOT_SUPPORTED;
  return submit(handle, [=] {
    std::memset(workspace, 0xff, workspace_bytes);
    const auto* x = static_cast<const float*>(given.x);
    const auto* w = static_cast<const float*>(given.w);
    const auto* y = static_cast<const float*>(given.y);
    auto* result = static_cast<float*>(given.result);
    std::vector<double> sums((result == y ? c.y : result == x ? c.x : c.w).size());
    if (result == y) c.for_each_term([&](long i, long j, long k) { sums[k] += x[i] * w[j]; });
    if (result == x) c.for_each_term([&](long i, long j, long k) { sums[i] += w[j] * y[k]; });
    if (result == w) c.for_each_term([&](long i, long j, long k) { sums[j] += x[i] * y[k]; });
    static int runs = 0;
    const double jitter = algorithm == kWithAtomics ? ++runs % 7 * 1e-7 : 0;
    for (std::size_t i = 0; i < sums.size(); ++i) blend(sums[i] * (1 + jitter), result[i]);
  });
}

}  // namespace
}  // namespace emulator

using namespace emulator;

size_t cudnnGetVersion() {
  const char* version = std::getenv("EMULATED_CUDNN");
  return version != nullptr ? std::stoul(version) : CUDNN_VERSION;
}

size_t cudnnGetCudartVersion() {
  const char* version = std::getenv("EMULATED_CUDNN_CUDA");
  return version != nullptr ? std::stoul(version) : CUDART_VERSION;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const auto lock = enter();
  if (breaks_capture()) return CUDNN_STATUS_INTERNAL_ERROR;
  ++controls().allocations;
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUDNN_STATUS_SUCCESS;
}

#define EMULATE_QUERIES(Pass, Short, First, Second, Result)                              \
  cudnnStatus_t cudnnGetConvolution##Pass##Algorithm_v7(                                 \
      cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result, int requested, \
      int* returned, cudnnConvolution##Short##AlgoPerf_t* results) {                     \
    return rank(requested, returned, results);                                           \
  }                                                                                      \
  cudnnStatus_t cudnnFindConvolution##Pass##Algorithm(                                   \
      cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result, int requested, \
      int* returned, cudnnConvolution##Short##AlgoPerf_t* results) {                     \
    return time_and_rank(requested, returned, results);                                  \
  }                                                                                      \
  cudnnStatus_t cudnnGetConvolution##Pass##WorkspaceSize(                                \
      cudnnHandle_t, First, Second, cudnnConvolutionDescriptor_t, Result,                \
      cudnnConvolution##Short##Algo_t algorithm, size_t* bytes) {                        \
    return workspace_size(algorithm, bytes);                                             \
  }
EMULATE_QUERIES(Forward, Fwd, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
                cudnnTensorDescriptor_t)
EMULATE_QUERIES(BackwardData, BwdData, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t,
                cudnnTensorDescriptor_t)
EMULATE_QUERIES(BackwardFilter, BwdFilter, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                cudnnFilterDescriptor_t)
#undef EMULATE_QUERIES

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha,
                                      cudnnTensorDescriptor_t xDesc, const void* x,
                                      cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t algo, void* workSpace,
                                      size_t workSpaceSizeInBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  return convolve(handle, {xDesc, wDesc, yDesc, x, w, y, y}, convDesc, algo, workSpace,
                  workSpaceSizeInBytes, {alpha, beta});
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha,
                                           cudnnFilterDescriptor_t wDesc, const void* w,
                                           cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t algo, void* workSpace,
                                           size_t workSpaceSizeInBytes, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return convolve(handle, {dxDesc, wDesc, dyDesc, dx, w, dy, dx}, convDesc, algo, workSpace,
                  workSpaceSizeInBytes, {alpha, beta});
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha,
                                             cudnnTensorDescriptor_t xDesc, const void* x,
                                             cudnnTensorDescriptor_t dyDesc, const void* dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void* workSpace,
                                             size_t workSpaceSizeInBytes, const void* beta,
                                             cudnnFilterDescriptor_t dwDesc, void* dw) {
  return convolve(handle, {xDesc, dwDesc, dyDesc, x, dw, dy, dw}, convDesc, algo, workSpace,
                  workSpaceSizeInBytes, {alpha, beta});
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                  const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  const auto lock = enter();
  const Array in(xDesc);
  const Array out(yDesc);
  cudnnPoolingMode_t mode{};
  cudnnNanPropagation_t nans{};
  int height = 0, width = 0, pad_h = 0, pad_w = 0, stride_h = 0, stride_w = 0;
  int sizes[4] = {};
  if (cudnnGetPooling2dDescriptor(poolingDesc, &mode, &nans, &height, &width, &pad_h, &pad_w,
                                  &stride_h, &stride_w) != CUDNN_STATUS_SUCCESS ||
      cudnnGetPooling2dForwardOutputDim(poolingDesc, xDesc, &sizes[0], &sizes[1], &sizes[2],
                                        &sizes[3]) != CUDNN_STATUS_SUCCESS ||
      !out.has_sizes(sizes) || !in.describes(x) || !out.describes(y)) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  if (mode != CUDNN_POOLING_MAX) return CUDNN_STATUS_NOT_SUPPORTED;
  return submit(handle, [=, blend = Blend(alpha, beta)] {
    for (int at = 0; at < out.n * out.c * out.h * out.w; ++at) {
      const int image = at / (out.c * out.h * out.w);
      const int channel = at / (out.h * out.w) % out.c;
      const int p = at / out.w % out.h;
      const int q = at % out.w;
      float best = -INFINITY;
      for (int tap = 0; tap < height * width; ++tap) {
        const int row = p * stride_h - pad_h + tap / width;
        const int column = q * stride_w - pad_w + tap % width;
        if (row < 0 || row >= in.h || column < 0 || column >= in.w) continue;
        const float value = static_cast<const float*>(x)[in.at(image, channel, row, column)];
        if (value > best || (std::isnan(value) && nans == CUDNN_PROPAGATE_NAN)) best = value;
      }
      blend(best, static_cast<float*>(y)[out.at(image, channel, p, q)]);
    }
  });
}
