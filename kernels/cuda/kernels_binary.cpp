// Layers with binary weights, as float products: those are what a GPU does fastest.
#include "cuda/kernel_table.h"

namespace troupe::cuda {
namespace {

Kernel bind_binarize(const Call& call) {
  const int size = narrow(call.output.size()), filters = narrow(call.output.shape.back());
  Scratch scratch;
  const Scratch::Part scales = scratch.add(filters * sizeof(float));
  const auto plan = [=](const Operands& operands, Steps& steps) {
    const float* weights = operands.in<float>(0);
    steps.each(filters, FindScales{weights, scales.in(operands), size / filters, filters});
    steps.each(size,
               ScaleSigns{nullptr, weights, scales.in(operands), operands.out<float>(), filters});
  };
  return kernel_of(plan, scratch.bytes());
}

Kernel bind_unpack_signs(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    steps.each(call.output.size(),
               ScaleSigns{operands.in<std::uint8_t>(0), nullptr, operands.in<float>(1),
                          operands.out<float>(), narrow(call.inputs[1].size())});
  });
}

/// `bind_plain` is for the float layer that takes an input, weights and a bias.
template <Kernel (*bind_plain)(Context&, const Call&)>
Kernel bind_binary_layer(Context& context, const Call& call) {
  const std::int64_t filters = call.output.shape.back();
  const std::int64_t sign_count =
      call.attributes.integer("binary_input") != 0 ? call.inputs[0].size() : 0;
  Attributes::Map attributes = call.attributes.all();
  attributes["activation"] = "identity";
  const Kernel plain =
      bind_plain(context, {{call.inputs[0], call.inputs[2], {DType::f32, {filters}}},
                           Attributes(attributes),
                           call.output});
  Scratch scratch;
  const Scratch::Part zeros = scratch.add(filters * sizeof(float));
  const Scratch::Part signs = scratch.add(sign_count * sizeof(float));
  const Scratch::Part rest = scratch.add(plain.scratch_bytes);
  const auto plan = [=](const Operands& operands, Steps& steps) {
    const float* weights = operands.in<float>(2);
    plan_elementwise({{weights, weights}, zeros.in(operands), function_number("less")}, filters,
                     steps);
    void* inputs[] = {operands.inputs[0], operands.inputs[2], zeros.in(operands)};
    if (sign_count > 0) {
      plan_elementwise({{operands.in<float>(0)}, signs.in(operands), function_number("sign")},
                       sign_count, steps);
      inputs[0] = signs.in(operands);
    }
    plain.run.target<StepPlanner>()->plan(
        {inputs, operands.output, rest.in(operands), operands.stream}, steps);
  };
  return kernel_of(plan, scratch.bytes());
}

}  // namespace

void add_binary_kernels(KernelTable& table) {
  table.add("binarize", "(f32) -> f32", bind_binarize);
  table.add("unpack_signs", "(u8, f32) -> f32", bind_unpack_signs);
  table.add("BinaryConv2D", "(f32, f32, f32) -> f32", bind_binary_layer<bind_conv2d>);
  table.add("BinaryConv2D", "(u8, f32, f32) -> f32", bind_binary_layer<bind_conv2d>);
  table.add("BinaryDense", "(f32, f32, f32) -> f32", bind_binary_layer<bind_dense>);
}

}  // namespace troupe::cuda
