// Convolution and pooling.
#include "cuda/cudnn_calls.h"
#include "cuda/kernel_table.h"
#include "cuda/narrow_convolution.h"

namespace troupe::cuda {
namespace {

using Pass = Convolution::Pass;

void plan_transpose(const float* from, std::int64_t rows, std::int64_t columns, float* to,
                    Steps& steps) {
  steps.each(
      rows * columns,
      Rearrange{
          to, from, narrow(columns), narrow(rows), 1, sizeof(float), {0, 1, narrow(columns)}});
}

/// cuDNN wants real inputs, and filters with the output channel first.
Kernel with_cudnn(Context& context, const Convolution& c, const std::string& activation) {
  const CudnnConvolution convolution = cudnn_convolution(context, c);
  Scratch scratch;
  const Scratch::Part workspace = scratch.add(convolution.workspace_bytes);
  const Scratch::Part filter = scratch.add(c.filter_size() * sizeof(float));
  const Scratch::Part reals = scratch.add(c.pixels ? c.input_size() * sizeof(float) : 0);
  const auto plan = [=](const Operands& operands, Steps& steps) {
    const float* inputs[] = {operands.in<float>(0), operands.in<float>(1)};
    auto* result = operands.out<float>();
    if (c.pixels) {
      inputs[0] = reals.in(operands);
      steps.each(c.input_size(),
                 Cast{operands.inputs[0], reals.in(operands), DType::u8, DType::f32, 1.0F / 255});
    }
    const bool gives_filter = c.pass == Pass::filter_gradient;
    if (!gives_filter) {
      const float*& given = inputs[c.pass == Pass::forward ? 1 : 0];
      plan_transpose(given, c.window.patch_size(), c.filters, filter.in(operands), steps);
      given = filter.in(operands);
    }
    steps.call([=, to = gives_filter ? filter.in(operands) : result,
                memory = workspace.in(operands)](cudaStream_t) {
      convolution.enqueue(inputs[0], inputs[1], to, memory);
    });
    if (gives_filter) {
      plan_transpose(filter.in(operands), c.filters, c.window.patch_size(), result, steps);
    } else if (c.pass == Pass::forward) {
      steps.each(c.output_size(), AddBias{result, operands.in<float>(2), narrow(c.filters),
                                          function_number(activation)});
    }
  };
  return kernel_of(plan, scratch.bytes());
}

Kernel with_own_kernels(const NarrowConvolution& convolution, const Convolution& c,
                        const std::string& activation) {
  Scratch scratch;
  const std::int64_t slices = c.pass == Pass::filter_gradient ? convolution.slices() : 1;
  const Scratch::Part partials =
      scratch.add(slices > 1 ? slices * c.filter_size() * sizeof(float) : 0);
  const Summation summation({{slices, c.filter_size()}, 0}, false, scratch);
  const auto plan = [=](const Operands& operands, Steps& steps) {
    auto* result = operands.out<float>();
    const NarrowConvolution::Arguments arguments{
        operands.inputs[0], operands.in<float>(1), slices > 1 ? partials.in(operands) : result,
        c.pass == Pass::forward ? operands.in<float>(2) : nullptr, activation == "relu"};
    steps.call([=](cudaStream_t stream) { convolution.enqueue(stream, arguments); });
    if (slices > 1) summation.plan(arguments.to, result, operands, steps);
    if (activation != "relu" && activation != "identity") {
      plan_elementwise({{result}, result, function_number(activation)}, c.output_size(), steps);
    }
  };
  return kernel_of(plan, scratch.bytes());
}

template <Pass kPass>
Kernel bind_convolution(Context& context, const Call& call) {
  const TensorType& input = kPass == Pass::input_gradient ? call.output : call.inputs[0];
  const Shape& filter = kPass == Pass::filter_gradient  ? call.output.shape
                        : kPass == Pass::input_gradient ? call.inputs[0].shape
                                                        : call.inputs[1].shape;
  const Convolution c{
      kPass, {input.shape, filter[0], call.attributes}, filter[3], input.dtype == DType::u8};
  const std::string activation =
      kPass == Pass::forward ? call.attributes.text("activation") : "identity";
  if (!context.settings().own_convolutions || !NarrowConvolution::can_do(c, context.card())) {
    return with_cudnn(context, c, activation);
  }
  return with_own_kernels({c, context.card(), context.settings().precision}, c, activation);
}

Window pool_window(const Call& call) {
  return {call.inputs[0].shape, call.attributes.integer("size"), call.attributes};
}

Kernel bind_max_pool(Context& context, const Call& call) {
  return kernel_of(
      [pool = cudnn_max_pool(context, pool_window(call))](const Operands& operands, Steps& steps) {
        steps.call([pool, from = operands.in<float>(0), to = operands.out<float>()](cudaStream_t) {
          pool(from, to);
        });
      });
}

/// Not cuDNN's, which leaves open who wins a tie, and the frames of a game are mostly ties.
template <int kLanes>
Kernel max_pool_gradient(const Call& call) {
  const Window w = pool_window(call);
  const PoolWindow window{Divisor(w.height),
                          Divisor(w.width),
                          Divisor(w.out_height()),
                          Divisor(w.out_width()),
                          Divisor(w.channels / kLanes),
                          Divisor(w.stride),
                          narrow(w.size),
                          narrow(w.padding)};
  Scratch scratch;
  const Scratch::Part part = scratch.add(call.inputs[1].size() * sizeof(std::uint16_t));
  const auto plan = [=](const Operands& operands, Steps& steps) {
    auto* winners = part.in<std::uint16_t>(operands);
    steps.each(
        call.inputs[1].size() / kLanes,
        FindPoolWinners<kLanes>{operands.in<float>(0), operands.in<float>(1), winners, window});
    steps.each(
        call.output.size() / kLanes,
        RewardPoolWinners<kLanes>{winners, operands.in<float>(2), operands.out<float>(), window});
  };
  return kernel_of(plan, scratch.bytes());
}

Kernel bind_max_pool_gradient(const Call& call) {
  if (pool_window(call).size > 255) throw DeviceError("a GPU pools windows of at most 255x255");
  return call.output.shape[3] % 4 == 0 ? max_pool_gradient<4>(call) : max_pool_gradient<1>(call);
}

}  // namespace

Kernel bind_conv2d(Context& context, const Call& call) {
  return bind_convolution<Pass::forward>(context, call);
}

void add_image_kernels(KernelTable& table) {
  table.add("conv2d", "(f32, f32, f32) -> f32", bind_conv2d);
  table.add("conv2d", "(u8, f32, f32) -> f32", bind_conv2d);
  table.add("conv2d_filter_grad", "(f32, f32) -> f32", bind_convolution<Pass::filter_gradient>);
  table.add("conv2d_filter_grad", "(u8, f32) -> f32", bind_convolution<Pass::filter_gradient>);
  table.add("conv2d_input_grad", "(f32, f32) -> f32", bind_convolution<Pass::input_gradient>);
  table.add("max_pool", "(f32) -> f32", bind_max_pool);
  table.add("max_pool_grad", "(f32, f32, f32) -> f32", bind_max_pool_gradient);
}

}  // namespace troupe::cuda
