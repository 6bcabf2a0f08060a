// One row of the result stays in registers. Each element of the left operand that is not zero adds
// a row of the right operand to it, straight from the first-level cache.
#include "sparse_product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "parallel.h"

namespace troupe::cpu::sparse {
namespace {

/// Bit k says whether a row has something at the kth place of a block of the depth.
using Bits = std::uint64_t;
constexpr Index kDepth = 64, kLanes = Lanes<float>::kCount;
/// As many sums as hide the latency of each.
constexpr int kVectors = 8;
constexpr Index kWidth = kVectors * kLanes;
/// The part of the result that one thread takes at a time.
constexpr Index kBlockRows = 256, kBlockColumns = 2 * kWidth;

/// Whether each vector's worth of a row's elements are neighbours in memory.
template <class Left>
bool lies_in_vectors(const Left& a, Index columns) {
  for (Index first = 0; first < columns; first += kLanes) {
    const Index last = std::min(first + kLanes, columns) - 1;
    if (a.column(last) - a.column(first) != last - first) return false;
  }
  return true;
}

template <class Left>
Bits bits_of_row(const Left& a, Index row, Index first, Index count) {
  Bits bits = 0;
  for_each_vector<float>(count, [&, from = a.row(row)](Index k, Index lanes) {
    bits |= Bits{Lanes<float>::nonzero(Lanes<float>::load(from + a.column(first + k), lanes))} << k;
  });
  return bits;
}

/// For a vector's worth of rows at once, where it is the rows that are neighbours.
void find_bits_across(const float* from, Index rows, const Index* offsets, Index depth, Bits* to) {
  std::array<Floats::Mask, 2> halves{};
  for (Index half = 0; half < 2; ++half) {
    Floats::Mask bits{};
    for (Index k = std::min(32 * (half + 1), depth) - 1; k >= 32 * half; --k) {
      bits = (bits << 1) - (Lanes<float>::load(from + offsets[k], rows).lanes != 0);
    }
    halves[half] = bits;
  }
  for (Index i = 0; i < rows; ++i) {
    to[i] = static_cast<std::uint32_t>(halves[0][i]) | static_cast<Bits>(halves[1][i]) << 32;
  }
}

/// The share of elements that are not zero, in parts of a few rows.
template <class Left>
double sampled_density(const Left& a, Index rows, Index columns) {
  const Index count = std::min(kDepth, columns), samples = std::min<Index>(rows, 4);
  int found = 0;
  for (Index i = 0; i < samples; ++i) {
    const Index first = columns / count * (2 * i + 1) / (2 * samples) * count;
    found += std::popcount(bits_of_row(a, rows * (2 * i + 1) / (2 * samples), first, count));
    if (found == count && i == 0) return 1;
  }
  return static_cast<double>(found) / static_cast<double>(count * samples);
}

/// A block of the left operand, and a panel of the right one.
struct Pass {
  Index rows;
  const float* const* left;
  const Index* offsets;  ///< From each of `left` to its elements.
  const Bits* bits;
  const float* right;
  Index right_stride;
  float* result;
  Index result_stride;
  bool rectifies;
  const float* start;  ///< What the sums start from, or null for zero.
  Index start_stride;
};

template <int kCount>
[[gnu::noinline, gnu::flatten]] void run_pass(const Pass pass) {
  for (Index i = 0; i < pass.rows; ++i) {
    Floats sums[kCount];
#pragma GCC unroll 8
    for (int v = 0; v < kCount; ++v) {
      const Index at = i * pass.start_stride + v * kLanes;
      sums[v] = pass.start ? Lanes<float>::load(pass.start + at) : Floats(0);
    }
    const float* left = pass.left[i];
    for (Bits bits = pass.bits[i]; bits != 0; bits &= bits - 1) {
      const Index k = std::countr_zero(bits);
      const Floats x(left[pass.offsets[k]]);
      const float* right = pinned(pass.right + k * pass.right_stride);
#pragma GCC unroll 8
      for (int v = 0; v < kCount; ++v)
        sums[v] = x * Lanes<float>::load(right + v * kLanes) + sums[v];
    }
#pragma GCC unroll 8
    for (int v = 0; v < kCount; ++v) {
      Lanes<float>::store(pass.result + i * pass.result_stride + v * kLanes,
                          pass.rectifies ? rectified(sums[v]) : sums[v]);
    }
  }
}

constexpr auto kPasses = []<int... kLess>(std::integer_sequence<int, kLess...>) {
  return std::array{run_pass<kLess + 1>...};
}
(std::make_integer_sequence<int, kVectors>{});

template <class Left, class Right>
void multiply_block(const Product<float>& c, const Left& a, const Right& b, bool along_rows,
                    Index row, Index column) {
  alignas(64) float packed[kDepth * kWidth];
  const float* left[kBlockRows];
  Bits bits[kBlockRows];
  Index offsets[kDepth];
  const Index rows = std::min(kBlockRows, c.rows - row);
  for (Index i = 0; i < rows; ++i) left[i] = a.row(row + i);

  for (Index k = 0; k < c.depth; k += kDepth) {
    const Index depth = std::min(kDepth, c.depth - k);
    for (Index i = 0; i < depth; ++i) offsets[i] = a.column(k + i);
    for (Index i = 0; i < rows; i += along_rows ? 1 : kLanes) {
      along_rows ? void(bits[i] = bits_of_row(a, row + i, k, depth))
                 : find_bits_across(left[i], std::min(kLanes, rows - i), offsets, depth, bits + i);
    }
    for (Index j = column; j < std::min(column + kBlockColumns, c.columns); j += kWidth) {
      const Index columns = std::min(kWidth, c.columns - j);
      Pass pass{rows,
                left,
                offsets,
                bits,
                b.row(k) + b.column(j),
                b.row_stride,
                c.data + row * c.columns + j,
                c.columns,
                c.rectify && k + depth == c.depth};
      if (k > 0 || c.accumulate) {
        pass.start = pass.result;
        pass.start_stride = c.columns;
      } else if (c.bias != nullptr) {
        pass.start = c.bias + j;
      }
      // Far-apart rows collide in the cache, which makes a copy pay once it is used often enough.
      if (b.column_stride != 1 || (b.row_stride > kWidth && rows > 8)) {
        pack(packed, columns, {pass.right, b.row_stride, b.column_stride}, depth, columns);
        pass.right = packed;
        pass.right_stride = columns;
      }
      kPasses[columns / kLanes - 1](pass);
    }
  }
}

}  // namespace

template <class Left, class Right>
bool try_multiply(const Product<float>& c, const Left& a, const Right& b) {
  if (c.columns % kLanes != 0 || c.depth < kDepth / 4) return false;
  // A narrow panel takes as long as a whole one.
  const Index panels = (c.columns + kWidth - 1) / kWidth;
  const double most_density =
      0.7 * static_cast<double>(c.columns) / static_cast<double>(panels * kWidth);
  const bool along_rows = lies_in_vectors(a, c.depth);
  if (!along_rows && !lies_in_vectors(a.transposed(), c.rows)) return false;
  const double density = along_rows ? sampled_density(a, c.rows, c.depth)
                                    : sampled_density(a.transposed(), c.depth, c.rows);
  // The tiles of the dense product have too few sums for a single row.
  if (density > most_density && c.rows > 1) return false;

  const Index across = (c.columns + kBlockColumns - 1) / kBlockColumns;
  const Index down = (c.rows + kBlockRows - 1) / kBlockRows;
  in_parallel(down * across, c.rows * c.columns * c.depth, [&](Index block, Index end) {
    for (; block < end; ++block) {
      multiply_block(c, a, b, along_rows, block / across * kBlockRows,
                     block % across * kBlockColumns);
    }
  });
  return true;
}

template bool try_multiply(const Product<float>&, const Strided<float>&, const Strided<float>&);
template bool try_multiply(const Product<float>&, const Indexed<float>&, const Strided<float>&);

}  // namespace troupe::cpu::sparse
