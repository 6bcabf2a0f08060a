#include <algorithm>

#include "module.h"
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
  return {[=](const Operands& operands) {
    const auto a = Strided<T>::row_major(operands.in<T>(0), a_columns);
    const auto b = Strided<T>::row_major(operands.in<T>(1), b_columns);
    multiply<T>({operands.out<T>(), rows, columns, depth}, transpose_a ? a.transposed() : a,
                transpose_b ? b.transposed() : b);
  }};
}

template <class T>
Kernel bind_dense(const Call& call) {
  constexpr Index kRowsInCache = 384;  // activated before they leave it
  const Activation<T> activate = find_activation<T>(call.attributes.text("activation"));
  const Index rows = call.output.shape[0];
  const Index columns = call.output.shape[1];
  const Index depth = call.inputs[0].shape[1];
  return {[=](const Operands& operands) {
    for (Index row = 0; row < rows; row += kRowsInCache) {
      const Index count = std::min(kRowsInCache, rows - row);
      T* result = operands.out<T>() + row * columns;
      multiply<T>({result, count, columns, depth, operands.in<T>(2)},
                  Strided<T>::row_major(operands.in<T>(0) + row * depth, depth),
                  Strided<T>::row_major(operands.in<T>(1), columns));
      activate(result, count * columns);
    }
  }};
}

}  // namespace

void add_dense_kernels(KernelTable& table) {
  table.add("matmul", "(T, T) -> T", bind_matmul<float>, bind_matmul<double>);
  table.add("dense", "(T, T, T) -> T", bind_dense<float>, bind_dense<double>);
}

}  // namespace troupe::cpu
