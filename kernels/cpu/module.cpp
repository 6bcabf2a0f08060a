#include "module.h"

namespace troupe::cpu {
namespace {

std::string specialize(const std::string& signature, const char* type) {
  std::string text;
  for (const char c : signature) c == 'T' ? text += type : text += c;
  return text;
}

}  // namespace

void KernelTable::add(const char* op, const std::string& signature, Bind bind) {
  kernels_->push_back({op, "cpu", signature, bind});
}

void KernelTable::add(const char* op, const std::string& signature, Bind for_f32, Bind for_f64) {
  add(op, specialize(signature, "f32"), for_f32);
  add(op, specialize(signature, "f64"), for_f64);
}

}  // namespace troupe::cpu

/// The module's only exported symbol.
extern "C" [[gnu::visibility("default")]] void troupe_cpu_kernels(
    std::vector<troupe::KernelDef>* kernels, troupe::Share share_work) {
  using namespace troupe::cpu;
  share = share_work;
  KernelTable table(*kernels);
  add_applier_kernels(table);
  add_binary_kernels(table);
  add_convolution_kernels(table);
  add_dense_kernels(table);
  add_elementwise_kernels(table);
  add_moment_kernels(table);
  add_movement_kernels(table);
  add_pooling_kernels(table);
  add_recurrent_kernels(table);
  add_reduction_kernels(table);
  add_sampling_kernels(table);
}
