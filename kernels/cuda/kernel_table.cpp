#include "cuda/kernel_table.h"

namespace troupe::cuda {

void KernelTable::add(const std::string& op, const char* signature,
                      std::function<Kernel(const Call&)> bind) {
  const auto checked = [op, bind = std::move(bind), context = context_](const Call& call) {
    std::vector<TensorType> tensors = call.inputs;
    tensors.push_back(call.output);
    for (const TensorType& tensor : tensors) {
      if (tensor.size() <= kMostElements) continue;
      throw DeviceError("op " + op + " has " + to_string(tensor) + ", and a GPU takes at most " +
                        std::to_string(kMostElements) + " elements; " +
                        context->settings().memory_advice);
    }
    context->make_current();
    return bind(call);
  };
  kernels_->push_back({op, "cuda", signature, checked});
}

void KernelTable::add(const std::string& op, const char* signature,
                      Kernel (*bind)(Context&, const Call&)) {
  add(op, signature, [bind, context = context_](const Call& call) { return bind(*context, call); });
}

std::vector<KernelDef> all_kernels(Context& context) {
  std::vector<KernelDef> kernels;
  KernelTable table(context, kernels);
  add_binary_kernels(table);
  add_collective_kernels(table);
  add_elementwise_kernels(table);
  add_image_kernels(table);
  add_movement_kernels(table);
  add_product_kernels(table);
  add_reduction_kernels(table);
  return kernels;
}

}  // namespace troupe::cuda
