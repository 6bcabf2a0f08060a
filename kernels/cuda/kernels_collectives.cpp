#include "cuda/kernel_table.h"

namespace troupe::cuda {
namespace {

template <bool kSums>
Kernel bind_collective(Context& context, const Call& call) {
  const Communicator* others = context.communicator.get();
  const std::size_t bytes = call.inputs[0].bytes(), all = call.output.bytes();
  return kernel_of([=](const Operands& operands, Steps& steps) {
    if (others == nullptr)
      return steps.move(
          Move::of(operands.output, bytes, operands.inputs[0], 0, all / bytes, bytes));
    steps.call([=, own = operands.in<float>(0), to = operands.out<float>()](cudaStream_t) {
      kSums ? others->sum(own, to, bytes / sizeof(float)) : others->gather(own, to, bytes);
    });
  });
}

}  // namespace

void add_collective_kernels(KernelTable& table) {
  table.add("sum_over_learners", "(f32) -> f32", bind_collective<true>);
  table.add("gather_over_learners", "(A) -> A", bind_collective<false>);
}

}  // namespace troupe::cuda
