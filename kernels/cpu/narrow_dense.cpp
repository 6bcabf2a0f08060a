// Each result is a dot product with vectors along the depth. One vector's worth of them are summed
// across their lanes together.
#include "narrow_dense.h"

#include <utility>

namespace troupe::cpu {
namespace {

constexpr int kAtOnce = Lanes<float>::kCount;

/// The sums of neighbouring lanes: those of `a`, then those of `b`.
template <int... kLane>
Floats folded(Floats a, Floats b, std::integer_sequence<int, kLane...> /*lanes*/) {
  return Floats::of(__builtin_shufflevector(a.lanes, b.lanes, (2 * kLane)...) +
                    __builtin_shufflevector(a.lanes, b.lanes, (2 * kLane + 1)...));
}

/// `weights` is [kColumns, depth].
template <int kColumns>
[[gnu::flatten]] void multiply_narrow(const float* x, const float* weights, const float* bias,
                                      Index rows, Index depth, float* to) {
  constexpr int kRows = kAtOnce / kColumns;
  float biases[kAtOnce];
  for (int i = 0; i < kAtOnce; ++i) biases[i] = bias[i % kColumns];
  for (Index row = 0; row < rows; row += kRows) {
    const Index count = std::min<Index>(kRows, rows - row);
    Floats sums[kAtOnce];
#pragma GCC unroll 16
    for (Floats& sum : sums) sum = Floats(0);
    for_each_vector<float>(depth, [&](Index k, Index lanes) {
      Floats column[kColumns];
#pragma GCC unroll 8
      for (int j = 0; j < kColumns; ++j)
        column[j] = Lanes<float>::load(weights + j * depth + k, lanes);
      const float* from = x + row * depth + k;
#pragma GCC unroll 16
      for (int i = 0; i < kRows; ++i, from += depth) {
        if (i == count) break;
        const Floats values = Lanes<float>::load(from, lanes);
#pragma GCC unroll 8
        for (int j = 0; j < kColumns; ++j)
          sums[i * kColumns + j] = values * column[j] + sums[i * kColumns + j];
      }
    });
#pragma GCC unroll 4
    for (int left = kAtOnce / 2; left > 0; left /= 2) {
#pragma GCC unroll 8
      for (int i = 0; i < left; ++i) {
        sums[i] = folded(sums[2 * i], sums[2 * i + 1], std::make_integer_sequence<int, kAtOnce>{});
      }
    }
    Lanes<float>::store(to + row * kColumns, sums[0] + Lanes<float>::load(biases),
                        count * kColumns);
  }
}

template <int kColumns = 1>
Kernel bind_columns(Index rows, Index columns, Index depth) {
  if constexpr (kColumns < kMostNarrowColumns) {
    if (columns > kColumns) return bind_columns<kColumns + 1>(rows, columns, depth);
  }
  const auto run = [=](const Operands& operands) {
    const float* __restrict weights = operands.in<float>(1);
    auto* __restrict by_column = static_cast<float*>(operands.scratch);
    for (Index k = 0; k < depth; ++k) {
      for (int j = 0; j < kColumns; ++j) by_column[j * depth + k] = weights[k * kColumns + j];
    }
    multiply_narrow<kColumns>(operands.in<float>(0), by_column, operands.in<float>(2), rows, depth,
                              operands.out<float>());
  };
  return {run, columns * depth * sizeof(float)};
}

}  // namespace

Kernel bind_narrow_dense(const Call& call) {
  return bind_columns(call.output.shape[0], call.output.shape[1], call.inputs[0].shape[1]);
}

}  // namespace troupe::cpu
