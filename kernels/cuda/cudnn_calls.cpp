#include "cuda/cudnn_calls.h"

#include <algorithm>
#include <map>

#include "cuda/kernel_table.h"

namespace troupe::cuda {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;

/// cuDNN multiplies in bf16 only what is stored so, and TF32 is the nearest.
bool allows_tf32(const DeviceSettings& settings) { return settings.precision != Precision::f32; }

using TensorDescriptor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

TensorDescriptor describe_images(std::int64_t count, std::int64_t height, std::int64_t width,
                                 std::int64_t channels) {
  auto images = create<TensorDescriptor>("describe a tensor", cudnnCreateTensorDescriptor);
  check(cudnnSetTensor4dDescriptor(images.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, narrow(count),
                                   narrow(channels), narrow(height), narrow(width)),
        "describe a tensor");
  return images;
}

/// The input and output of a sliding window.
struct WindowTensors {
  WindowTensors(const Window& w, std::int64_t channels)
      : input(describe_images(w.images, w.height, w.width, w.channels)),
        output(describe_images(w.images, w.out_height(), w.out_width(), channels)) {}

  TensorDescriptor input, output;
};

struct ConvolutionDescriptors : WindowTensors {
  ConvolutionDescriptors(const Convolution& c, bool tf32)
      : WindowTensors(c.window, c.filters),
        filter(create<decltype(filter)>("describe a filter", cudnnCreateFilterDescriptor)),
        sliding(
            create<decltype(sliding)>("describe a convolution", cudnnCreateConvolutionDescriptor)) {
    const int size = narrow(c.window.size);
    const int padding = narrow(c.window.padding);
    const int stride = narrow(c.window.stride);
    check(cudnnSetFilter4dDescriptor(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC,
                                     narrow(c.filters), narrow(c.window.channels), size, size),
          "describe a filter");
    check(cudnnSetConvolution2dDescriptor(sliding.get(), padding, padding, stride, stride, 1, 1,
                                          CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
          "describe a convolution");
    // The default allows TF32.
    check(cudnnSetConvolutionMathType(sliding.get(), tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH),
          "set the precision");
  }

  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter;
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> sliding;
};

/// cuDNN's calls for one pass. The three passes differ only in these and in the order of tensors.
template <class PerfType, auto kEstimate, auto kMeasure, auto kWorkspaceSize, auto kConvolve>
struct PassCalls {
  using Perf = PerfType;
  static constexpr auto estimate = kEstimate;
  static constexpr auto measure = kMeasure;
  static constexpr auto workspace_size = kWorkspaceSize;
  static constexpr auto convolve = kConvolve;
};
using ForwardCalls =
    PassCalls<cudnnConvolutionFwdAlgoPerf_t, cudnnGetConvolutionForwardAlgorithm_v7,
              cudnnFindConvolutionForwardAlgorithm, cudnnGetConvolutionForwardWorkspaceSize,
              cudnnConvolutionForward>;
using InputCalls =
    PassCalls<cudnnConvolutionBwdDataAlgoPerf_t, cudnnGetConvolutionBackwardDataAlgorithm_v7,
              cudnnFindConvolutionBackwardDataAlgorithm,
              cudnnGetConvolutionBackwardDataWorkspaceSize, cudnnConvolutionBackwardData>;
using FilterCalls =
    PassCalls<cudnnConvolutionBwdFilterAlgoPerf_t, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
              cudnnFindConvolutionBackwardFilterAlgorithm,
              cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnnConvolutionBackwardFilter>;

/// The best algorithm that the settings allow and that runs, if possible with a workspace in
/// proportion. The trial also lets cuDNN set itself up before any capture.
template <class Calls, class First, class Second, class Result>
typename Calls::Perf choose_algorithm(Context& context, const Convolution& c, First first,
                                      Second second, cudnnConvolutionDescriptor_t sliding,
                                      Result result) {
  using Perf = typename Calls::Perf;
  const bool deterministic = context.settings().deterministic;
  std::vector<Perf> ranked(32);
  int count = 0;
  // Timings differ from run to run, so only cuDNN's estimates choose reproducibly.
  check((deterministic ? Calls::estimate : Calls::measure)(context.cudnn(), first, second, sliding,
                                                           result, narrow(std::ssize(ranked)),
                                                           &count, ranked.data()),
        "rank its algorithms");
  ranked.resize(count);
  for (Perf& perf : ranked) {
    if (perf.status != CUDNN_STATUS_SUCCESS) continue;
    perf.status = Calls::workspace_size(context.cudnn(), first, second, sliding, result, perf.algo,
                                        &perf.memory);
  }
  std::erase_if(ranked, [&](const Perf& perf) {
    return perf.status != CUDNN_STATUS_SUCCESS ||
           (deterministic && perf.determinism != CUDNN_DETERMINISTIC);
  });
  const std::size_t largest =
      std::max({c.input_size(), c.filter_size(), c.output_size()}) * sizeof(float);
  std::ranges::stable_sort(ranked, {}, [&](const Perf& perf) {
    return std::max(perf.memory, (256 << 20) + 3 * largest);
  });

  const DeviceMemory from = context.allocate(largest);
  const DeviceMemory to = context.allocate(largest);
  for (const Perf& perf : ranked) {
    const DeviceMemory workspace = context.allocate(perf.memory);
    const cudnnStatus_t status =
        Calls::convolve(context.cudnn(), &kOne, first, from.get(), second, from.get(), sliding,
                        perf.algo, workspace.get(), perf.memory, &kZero, result, to.get());
    check(cudaStreamSynchronize(context.stream()), "try a convolution");
    if (status == CUDNN_STATUS_SUCCESS) return perf;
  }
  const Window& w = c.window;
  throw DeviceError("cuDNN has no algorithm for a convolution over " +
                    to_string(Shape{w.images, w.height, w.width, w.channels}) +
                    (deterministic ? "; try cuda.deterministic=false" : ""));
}

template <class Calls, class First, class Second, class Result>
CudnnConvolution bind_pass(Context& context, const Convolution& c,
                           const std::shared_ptr<ConvolutionDescriptors>& descriptors, First first,
                           Second second, Result result) {
  const auto lock = exclude_captures();  // which guards `chosen` too
  static std::map<Shape, typename Calls::Perf> chosen;
  const Window& w = c.window;
  const DeviceSettings& settings = context.settings();
  const Shape key{context.ordinal(),
                  allows_tf32(settings),
                  settings.deterministic,
                  w.images,
                  w.height,
                  w.width,
                  w.channels,
                  w.size,
                  w.stride,
                  w.padding,
                  c.filters};
  if (!chosen.contains(key)) {
    chosen[key] =
        choose_algorithm<Calls>(context, c, first, second, descriptors->sliding.get(), result);
  }
  const typename Calls::Perf perf = chosen[key];
  return {
      [=, handle = context.cudnn()](const float* a, const float* b, float* to, void* workspace) {
        check(Calls::convolve(handle, &kOne, first, a, second, b, descriptors->sliding.get(),
                              perf.algo, workspace, perf.memory, &kZero, result, to),
              "convolve");
      },
      perf.memory};
}

}  // namespace

CudnnConvolution cudnn_convolution(Context& context, const Convolution& convolution) {
  const auto all =
      std::make_shared<ConvolutionDescriptors>(convolution, allows_tf32(context.settings()));
  auto* input = all->input.get();
  auto* filter = all->filter.get();
  auto* output = all->output.get();
  if (convolution.pass == Convolution::Pass::forward) {
    return bind_pass<ForwardCalls>(context, convolution, all, input, filter, output);
  }
  if (convolution.pass == Convolution::Pass::input_gradient) {
    return bind_pass<InputCalls>(context, convolution, all, filter, output, input);
  }
  return bind_pass<FilterCalls>(context, convolution, all, input, output, filter);
}

std::function<void(const float*, float*)> cudnn_max_pool(Context& context, const Window& window) {
  const auto tensors = std::make_shared<WindowTensors>(window, window.channels);
  const std::shared_ptr<cudnnPoolingStruct> pooling =
      create<Owned<cudnnPoolingDescriptor_t, cudnnDestroyPoolingDescriptor>>(
          "describe a pooling", cudnnCreatePoolingDescriptor);
  const int size = narrow(window.size);
  const int padding = narrow(window.padding);
  const int stride = narrow(window.stride);
  check(cudnnSetPooling2dDescriptor(pooling.get(), CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, size,
                                    size, padding, padding, stride, stride),
        "describe a pooling");
  return [=, handle = context.cudnn()](const float* from, float* to) {
    check(cudnnPoolingForward(handle, pooling.get(), &kOne, tensors->input.get(), from, &kZero,
                              tensors->output.get(), to),
          "pool");
  };
}

}  // namespace troupe::cuda
