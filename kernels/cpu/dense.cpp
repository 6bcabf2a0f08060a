#include <algorithm>

#include <array>
#include "module.h"
#include "narrow_dense.h"
#include "product.h"

namespace troupe::cpu {
namespace {

template <class T>
Kernel bind_matmul(const Call& call) {
  const bool transpose_a = call.attributes.integer("transpose_a") != 0;
  const bool transpose_b = call.attributes.integer("transpose_b") != 0;
  const Index a_columns = call.inputs[0].shape[1];
  const Index b_columns = call.inputs[1].shape[1];
  const Index rows = call.output.shape[0];
  const Index columns = call.output.shape[1];
  const Index depth = call.inputs[0].shape[transpose_a ? 0 : 1];
  // The transpose of a narrow result is wide.
  const bool swaps = transpose_a && is_narrow(columns, rows);
  const auto run = [=](const Operands& operands) {
    auto a = Strided<T>::row_major(operands.in<T>(0), a_columns);
    auto b = Strided<T>::row_major(operands.in<T>(1), b_columns);
    if (transpose_a) a = a.transposed();
    if (transpose_b) b = b.transposed();
    if (!swaps) return multiply<T>({operands.out<T>(), rows, columns, depth}, a, b);
    T* wide = static_cast<T*>(operands.scratch);
    multiply<T>({wide, columns, rows, depth}, b.transposed(), a.transposed());
    pack(operands.out<T>(), columns, Strided<T>::row_major(wide, rows).transposed(), rows, columns);
  };
  return {run, swaps ? rows * columns * sizeof(T) : 0};
}

template <class T>
Kernel bind_batched_matmul(const Call& call) {
  Call one = call;
  for (TensorType* type : {&one.inputs[0], &one.inputs[1], &one.output})
    type->shape.erase(type->shape.begin());
  const Kernel each = bind_matmul<T>(one);
  const auto run = [each, count = call.output.shape[0], a = one.inputs[0].size(),
                    b = one.inputs[1].size(), c = one.output.size()](const Operands& operands) {
    for (Index i = 0; i < count; ++i) {
      const std::array<void*, 2> inputs{operands.in<T>(0) + i * a, operands.in<T>(1) + i * b};
      each.run({inputs.data(), operands.out<T>() + i * c, operands.scratch});
    }
  };
  return {run, each.scratch_bytes};
}

template <class T>
Kernel bind_dense(const Call& call) {
  constexpr Index kRowsInCache = 384;  // activated before they leave it
  const std::string& name = call.attributes.text("activation");
  const Index rows = call.output.shape[0];
  const Index columns = call.output.shape[1];
  const Index depth = call.inputs[0].shape[1];
  if (std::is_same_v<T, float> && name == math::Identity::kName && is_narrow(columns, depth)) {
    return bind_narrow_dense(call);
  }
  return {[=, activation = Activation<T>(name)](const Operands& operands) {
    for (Index row = 0; row < rows; row += kRowsInCache) {
      const Index count = std::min(kRowsInCache, rows - row);
      T* result = operands.out<T>() + row * columns;
      multiply<T>({result, count, columns, depth, operands.in<T>(2), false, activation.in_product},
                  Strided<T>::row_major(operands.in<T>(0) + row * depth, depth),
                  Strided<T>::row_major(operands.in<T>(1), columns));
      activation.after_product(result, count * columns);
    }
  }};
}

}  // namespace

void add_dense_kernels(KernelTable& table) {
  table.add("matmul", "(T, T) -> T", bind_matmul<float>, bind_matmul<double>);
  table.add("batched_matmul", "(T, T) -> T", bind_batched_matmul<float>,
            bind_batched_matmul<double>);
  table.add("dense", "(T, T, T) -> T", bind_dense<float>, bind_dense<double>);
}

}  // namespace troupe::cpu
