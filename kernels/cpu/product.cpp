#include "product.h"

#include <algorithm>
#include <array>

#include "parallel.h"
#include "sparse_product.h"

namespace troupe::cpu {
namespace {

// A tile of the result stays in registers while the depth is summed. It is up to `kTileVectors`
// wide, and as tall as the registers then allow.
constexpr int tile_rows(int vectors) { return vectors == kTileVectors ? 6 : 8; }

// A block of the left operand, kBlockRows x kBlockDepth, stays in the second-level cache.
constexpr Index kBlockDepth = 256;
constexpr Index kBlockRows = 384;

/// A few columns of the right operand, readable in whole vectors, and where their results go.
template <class T>
struct Panel {
  const T* right;
  Index right_stride;
  Index depth_begin, depth_end;
  T* result;
  Index result_stride;
  Index last_lanes;  ///< How much of the last vector of a row is real.
  bool rectifies;
  const T* start;  ///< What the sums start from, or null for zero.
  Index start_stride;
};

template <int kRows, int kVectors, class T, class Left>
[[gnu::noinline, gnu::flatten]] void multiply_tile(const Panel<T>& panel, const Left left,
                                                   Index row) {
  constexpr Index kLanes = Lanes<T>::kCount;
  const auto lanes = [last = panel.last_lanes](int v) { return v + 1 < kVectors ? kLanes : last; };

  Vector<T> sums[kRows][kVectors];
  const T* rows[kRows];
#pragma GCC unroll 16
  for (int i = 0; i < kRows; ++i) {
    rows[i] = left.row(row + i);
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Index at = (row + i) * panel.start_stride + v * kLanes;
      sums[i][v] = panel.start ? Lanes<T>::load(panel.start + at, lanes(v)) : Vector<T>(0);
    }
  }
  const T* right = panel.right;
  const Index right_stride = panel.right_stride;
  const auto add_next_row = [&](auto left_of) {
    Vector<T> weights[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) weights[v] = Lanes<T>::load(right + v * kLanes);
    right += right_stride;
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
      const Vector<T> x(left_of(i));
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[i][v] = x * weights[v] + sums[i][v];
    }
  };

  Index k = panel.depth_begin;
  const Index end = panel.depth_end;
  if constexpr (kVectors == 1 && kRows >= 8) {
    // A narrow tile loads a left element for every multiplication, and is bound by working out
    // their addresses. Where they are neighbours, each is a constant distance from one pointer.
    for (; k < end && rows[kRows - 1] - rows[0] == kRows - 1; ++k) {
      const T* neighbours = pinned(rows[0] + left.column(k));
      add_next_row([&](int i) { return neighbours[i]; });
    }
    for (; kRows == 8 && k + 8 <= end && left.column(k + 7) - left.column(k) == 7; k += 8) {
      const T* runs[kRows];
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) runs[i] = pinned(rows[i] + left.column(k));
#pragma GCC unroll 8
      for (int step = 0; step < 8; ++step) add_next_row([&](int i) { return runs[i][step]; });
    }
  }
  for (; k < end; ++k) {
    add_next_row([&, column = left.column(k)](int i) { return rows[i][column]; });
  }

  if (panel.rectifies) {
#pragma GCC unroll 16
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[i][v] = rectified(sums[i][v]);
    }
  }
  T* result = panel.result + row * panel.result_stride;
  const Index result_stride = panel.result_stride;
#pragma GCC unroll 16
  for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      Lanes<T>::store(result + i * result_stride + v * kLanes, sums[i][v], lanes(v));
    }
  }
}

/// With so little depth the panel fits in registers, and the rows stream past it.
template <int kDepth, class T, class Left>
[[gnu::noinline, gnu::flatten]] void multiply_shallow(const Panel<T> panel, const Left left,
                                                      Index row, Index end) {
  constexpr Index kLanes = Lanes<T>::kCount;
  Vector<T> weights[kDepth][kTileVectors], start[kTileVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kTileVectors; ++v) {
    start[v] = panel.start ? Lanes<T>::load(panel.start + v * kLanes) : Vector<T>(0);
#pragma GCC unroll 4
    for (int k = 0; k < kDepth; ++k) {
      weights[k][v] = Lanes<T>::load(panel.right + k * panel.right_stride + v * kLanes);
    }
  }
  for (; row < end; ++row) {
    Vector<T> x[kDepth];
#pragma GCC unroll 4
    for (int k = 0; k < kDepth; ++k) x[k] = Vector<T>(left.row(row)[left.column(k)]);
#pragma GCC unroll 4
    for (int v = 0; v < kTileVectors; ++v) {
      Vector<T> sum = start[v];
#pragma GCC unroll 4
      for (int k = 0; k < kDepth; ++k) sum = x[k] * weights[k][v] + sum;
      Lanes<T>::store(panel.result + row * panel.result_stride + v * kLanes,
                      panel.rectifies ? rectified(sum) : sum);
    }
  }
}

/// Covers the rows with tiles `vectors` wide.
template <int kVectors, class T, class Left>
void multiply_panel(Index vectors, const Panel<T>& panel, const Left& left, Index row, Index end) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_panel<kVectors - 1>(vectors, panel, left, row, end);
  }
  if constexpr (std::is_same_v<T, float>) {
    if constexpr (kVectors == 1 && Lanes<T>::kCount == 16) {
      // Sixteen neighbours are a whole cache line, and with vectors this wide there are 32
      // registers.
      for (; row + 16 <= end && left.row(row + 15) - left.row(row) == 15; row += 16) {
        multiply_tile<16, 1>(panel, left, row);
      }
    }
    constexpr int kRows = tile_rows(kVectors);
    // Two rows have too few sums to hide the latency of each, so 4 + 4 is quicker than 6 + 2.
    for (; row + kRows <= end && row + kRows + 2 != end; row += kRows)
      multiply_tile<kRows, kVectors>(panel, left, row);
    for (; row + 4 <= end; row += 4) multiply_tile<4, kVectors>(panel, left, row);
    for (; row + 2 <= end; row += 2) multiply_tile<2, kVectors>(panel, left, row);
  }
  for (; row < end; ++row) multiply_tile<1, kVectors>(panel, left, row);
}

/// Transposes a square of one vector a side, in registers.
void transpose_square(float* to, Index to_stride, const float* from, Index from_stride) {
  constexpr Index kLanes = Lanes<float>::kCount;
  packets::PacketBlock<Floats::Packet, kLanes> block;
  for (Index i = 0; i < kLanes; ++i) {
    block.packet[i] = Lanes<float>::load(from + i * from_stride).lanes;
  }
  packets::ptranspose(block);
  for (Index i = 0; i < kLanes; ++i) {
    Lanes<float>::store(to + i * to_stride, Floats::of(block.packet[i]));
  }
}

void transpose_square(double* to, Index /*to_stride*/, const double* from, Index /*stride*/) {
  *to = *from;
}

}  // namespace

template <class T>
void pack(T* to, Index stride, const Strided<T>& from, Index rows, Index columns) {
  if (from.column_stride == 1) {
    for (Index i = 0; i < rows; ++i) {
      transform(columns, to + i * stride, math::Identity{}, from.row(i));
    }
    return;
  }
  constexpr Index kLanes = Lanes<T>::kCount;
  const Index square_rows = from.row_stride == 1 ? rows - rows % kLanes : 0;
  const Index square_columns = columns - columns % kLanes;
  for (Index j = 0; j < square_columns; j += kLanes) {
    for (Index i = 0; i < square_rows; i += kLanes) {
      transpose_square(to + i * stride + j, stride, from.row(i) + from.column(j),
                       from.column_stride);
    }
  }
  for (Index i = 0; i < rows; ++i) {
    for (Index j = i < square_rows ? square_columns : 0; j < columns; ++j) {
      to[i * stride + j] = from.row(i)[from.column(j)];
    }
  }
}

template <class T>
Panels<T> Panels<T>::of(const Strided<T>& from, Index depth, Index columns, T* to) {
  constexpr Index kWidth = kPanelWidth<T>, kCostOfElement = 16;
  const Index count = (columns + kWidth - 1) / kWidth;
  in_parallel(count, depth * columns * kCostOfElement, [&](Index first, Index end) {
    for (Index j = first * kWidth; j < end * kWidth; j += kWidth) {
      pack(to + j * depth, kWidth,
           {from.data + from.column(j), from.row_stride, from.column_stride}, depth,
           std::min(kWidth, columns - j));
    }
  });
  return {to, depth};
}

namespace {

/// The block of the result from `row` and `column`, for the whole depth.
template <class T, class Left, class Right>
void multiply_block(const Product<T>& c, const Left& a, const Right& b, Index row, Index column) {
  constexpr Index kLanes = Lanes<T>::kCount;
  alignas(64) T packed[kBlockDepth * kPanelWidth<T>];
  const Index rows = std::min(kBlockRows, c.rows - row);
  const Index columns = std::min(kPanelWidth<T>, c.columns - column);
  const Index vectors = (columns + kLanes - 1) / kLanes;
  // The panel must stay in the first-level cache beside the rows that pass it.
  const Index most_depth = vectors > 2 ? kBlockDepth / 2 : kBlockDepth;
  for (Index k = 0; k < c.depth; k += most_depth) {
    const Index depth = std::min(most_depth, c.depth - k);
    Panel<T> panel{.right = b.row(k) + b.column(column),
                   .right_stride = b.row_stride,
                   .depth_begin = k,
                   .depth_end = k + depth,
                   .result = c.data + column,
                   .result_stride = c.columns,
                   .last_lanes = columns - (vectors - 1) * kLanes,
                   .rectifies = c.rectify && k + depth == c.depth};
    if (k > 0 || c.accumulate) {
      panel.start = panel.result;
      panel.start_stride = c.columns;
    } else if (c.bias != nullptr) {
      panel.start = c.bias + column;
    }
    // Small products read the weights where they lie. Far-apart rows collide in the cache,
    // which makes a copy pay once it is used often enough.
    const bool ragged = panel.last_lanes < kLanes;
    if (ragged || b.column_stride != 1 || (b.row_stride > 2 * kPanelWidth<T> && rows > 24)) {
      panel.right_stride = vectors * kLanes;
      for (Index i = 1; ragged && i <= depth; ++i) {
        Lanes<T>::store(packed + i * panel.right_stride - kLanes, Vector<T>(0));
      }
      pack(packed, panel.right_stride, {panel.right, b.row_stride, b.column_stride}, depth,
           columns);
      panel.right = packed;
    }
    if constexpr (std::is_same_v<Left, Strided<float>>) {
      constexpr std::array kShallow{multiply_shallow<1, T, Left>, multiply_shallow<2, T, Left>,
                                    multiply_shallow<3, T, Left>, multiply_shallow<4, T, Left>};
      if (c.depth <= std::ssize(kShallow) && columns == kPanelWidth<T> && !c.accumulate) {
        return kShallow[c.depth - 1](panel, a, row, row + rows);
      }
    }
    multiply_panel<kTileVectors>(vectors, panel, a, row, row + rows);
  }
}

}  // namespace

template <class T, class Left, class Right>
void multiply(const Product<T>& c, const Left& a, const Right& b) {
  if constexpr (std::is_same_v<Right, Strided<float>>) {
    if (sparse::try_multiply(c, a, b)) return;
  }
  const Index across = (c.columns + kPanelWidth<T> - 1) / kPanelWidth<T>;
  const Index down = (c.rows + kBlockRows - 1) / kBlockRows;
  in_parallel(down * across, c.rows * c.columns * c.depth, [&](Index block, Index end) {
    for (; block < end; ++block) {
      multiply_block(c, a, b, block / across * kBlockRows, block % across * kPanelWidth<T>);
    }
  });
}

template void pack(float*, Index, const Strided<float>&, Index, Index);
template void pack(double*, Index, const Strided<double>&, Index, Index);
template struct Panels<float>;
template struct Panels<double>;
template void multiply(const Product<float>&, const Strided<float>&, const Panels<float>&);
template void multiply(const Product<double>&, const Strided<double>&, const Panels<double>&);
template void multiply(const Product<float>&, const Strided<float>&, const Strided<float>&);
template void multiply(const Product<float>&, const Indexed<float>&, const Strided<float>&);
template void multiply(const Product<double>&, const Strided<double>&, const Strided<double>&);
template void multiply(const Product<double>&, const Indexed<double>&, const Strided<double>&);

}  // namespace troupe::cpu
