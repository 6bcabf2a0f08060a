#include "cuda/kernel_table.h"

namespace troupe::cuda {
namespace {

template <class... All>
void add_functions(KernelTable& table, const char* signature, math::List<All...> /*ops*/) {
  for (const char* op : {All::kName...}) {
    table.add(op, signature, [op](const Call& call) {
      return kernel_of([call, op](const Operands& operands, Steps& steps) {
        Elementwise<1> fused{.to = operands.out<float>(), .function = function_number(op)};
        for (std::size_t i = 0; i < call.inputs.size(); ++i) {
          fused.inputs[i] = operands.in<float>(i);
          if (call.inputs[i].size() == 1) fused.repeated |= 1 << i;
        }
        plan_elementwise(fused, call.output.size(), steps);
      });
    });
  }
}

Kernel bind_cast(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    steps.each(call.output.size(),
               Cast{operands.inputs[0], operands.output, call.inputs[0].dtype, call.output.dtype});
  });
}

template <bool kNormal>
Kernel bind_draw(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    steps.each(call.output.size(), Draw{operands.in<std::uint64_t>(0), operands.out<float>(),
                                        call.attributes.integer("stream"), kNormal});
  });
}

Kernel bind_deal(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    steps.each(call.output.size(),
               Deal{operands.in<std::uint64_t>(0), operands.out<std::int32_t>(),
                    math::Dealer(call.attributes), narrow(call.attributes.integer("count"))});
  });
}

/// The inputs are the weights and their slots, the gradient, its scale, and the rule's scalars.
template <class Rule, int kState, int kScalars>
Kernel bind_applier(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    Apply<Rule, kState, kScalars> fused{.gradient = operands.in<float>(kState),
                                        .scale = operands.in<float>(kState + 1),
                                        .rule = Rule(call.attributes)};
    for (int i = 0; i < kState; ++i) fused.state[i] = operands.in<float>(i);
    for (int i = 0; i < kScalars; ++i) fused.scalars[i] = operands.in<float>(kState + 2 + i);
    if (constexpr std::size_t kRows = kState + 2 + kScalars; call.inputs.size() > kRows) {
      fused.rows = operands.in<std::int32_t>(kRows);
      fused.row_count = narrow(call.inputs[0].shape[0]);
      fused.width = narrow(call.inputs[0].size()) / fused.row_count;
    }
    steps.each(call.inputs[kState].size(), fused);
  });
}

}  // namespace

void plan_elementwise(const Elementwise<1>& fused, std::int64_t size, Steps& steps) {
  const auto& [x, y, z] = fused.inputs;
  if (size <= FusedStep::kSmall || widest_unit(x, y, z, fused.to, size * sizeof(float)) < 16) {
    return steps.each(size, fused);
  }
  steps.each(size / 4, Elementwise<4>{{x, y, z}, fused.to, fused.function, fused.repeated});
}

void add_elementwise_kernels(KernelTable& table) {
  add_functions(table, "(f32) -> f32", math::UnaryOps{});
  add_functions(table, "(f32, f32) -> f32", math::TwoOperandOps{});
  add_functions(table, "(f32, f32, f32) -> f32", math::List<math::Where>{});
  for (const char* signature : {"(A) -> f32", "(A) -> f64", "(A) -> i32"}) {
    table.add("cast", signature, bind_cast);
  }
  table.add("deal", "(i64) -> i32", bind_deal);
  table.add("random_uniform", "(i64) -> f32", bind_draw<false>);
  table.add("random_normal", "(i64) -> f32", bind_draw<true>);
  math::for_each_applier([&]<class Rule, int kState, int kScalars>(const std::string& op,
                                                                   const std::string& signature) {
    table.add(op, signature.c_str(), bind_applier<Rule, kState, kScalars>);
  });
}

}  // namespace troupe::cuda
