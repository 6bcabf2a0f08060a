// Layers with binary weights. With a real input they are the float products of those weights.
#include <array>

#include "binary_math.h"
#include "module.h"
#include "product.h"
#include "xnor.h"

namespace troupe::cpu {
namespace {

template <class T>
Kernel bind_binarize(const Call& call) {
  const auto size = static_cast<std::size_t>(call.output.size());
  const auto filters = static_cast<std::size_t>(call.output.shape.back());
  const auto run = [=](const Operands& operands) {
    const T* weights = operands.in<T>(0);
    auto* exact = static_cast<double*>(operands.scratch);
    math::find_scales<T>({weights, size}, {exact, filters});
    T* scales = reinterpret_cast<T*>(exact + filters);
    for (std::size_t j = 0; j < filters; ++j) scales[j] = static_cast<T>(exact[j]);
    for (std::size_t row = 0; row < size; row += filters) {
      transform(
          static_cast<Index>(filters), operands.out<T>() + row,
          [](auto weight, auto scale) { return math::Sign{}(weight)*scale; }, weights + row,
          scales);
    }
  };
  return {run, filters * (sizeof(double) + sizeof(T))};
}

template <class T>
Kernel bind_unpack_signs(const Call& call) {
  return {[size = call.output.size(), filters = call.inputs[1].size()](const Operands& operands) {
    for (Index i = 0; i < size; ++i) {
      operands.out<T>()[i] =
          math::unpacked(operands.in<std::uint8_t>(0), i, operands.in<T>(1)[i % filters]);
    }
  }};
}

bool has_binary_input(const Call& call) { return call.attributes.integer("binary_input") != 0; }

template <class T>
Kernel bind_binary_conv2d(const Call& call) {
  const Window window(call.inputs[0].shape, call.inputs[2].shape[0], call.attributes);
  const Index filters = call.output.shape[3];
  if (has_binary_input(call)) return bind_xnor_convolution<T>(window, filters);
  Kernel plain = bind_float_convolution<T>(window, filters, call.inputs[0].dtype);
  const auto run = [convolve = std::move(plain.run)](const Operands& operands) {
    const std::array<void*, 3> without_bias{operands.inputs[0], operands.inputs[2], nullptr};
    convolve({without_bias.data(), operands.output, operands.scratch});
  };
  return {run, plain.scratch_bytes};
}

template <class T>
Kernel bind_binary_dense(const Call& call) {
  const Index rows = call.output.shape[0], columns = call.output.shape[1];
  const Index depth = call.inputs[0].shape[1];
  if (has_binary_input(call)) {
    return bind_xnor_convolution<T>({{rows, 1, 1, depth}, 1, {{"stride", 1}, {"padding", 0}}},
                                    columns);
  }
  return {[=](const Operands& operands) {
    multiply<T>({operands.out<T>(), rows, columns, depth},
                Strided<T>::row_major(operands.in<T>(0), depth),
                Strided<T>::row_major(operands.in<T>(2), columns));
  }};
}

}  // namespace

void add_binary_kernels(KernelTable& table) {
  table.add("binarize", "(T) -> T", bind_binarize<float>, bind_binarize<double>);
  table.add("unpack_signs", "(u8, T) -> T", bind_unpack_signs<float>, bind_unpack_signs<double>);
  for (const char* signature : {"(T, T, T) -> T", "(u8, T, T) -> T"}) {
    table.add("BinaryConv2D", signature, bind_binary_conv2d<float>, bind_binary_conv2d<double>);
  }
  table.add("BinaryDense", "(T, T, T) -> T", bind_binary_dense<float>, bind_binary_dense<double>);
}

}  // namespace troupe::cpu
