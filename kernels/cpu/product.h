// The matrix product behind dense layers, convolutions and LSTMs.
#pragma once

#include "simd.h"

namespace troupe::cpu {

/// A matrix with any strides, so that a transpose costs nothing.
template <class T>
struct Strided {
  static Strided row_major(const T* data, Index columns) { return {data, columns, 1}; }
  Strided transposed() const { return {data, column_stride, row_stride}; }

  const T* row(Index i) const { return data + i * row_stride; }
  Index column(Index j) const { return j * column_stride; }

  const T* data;
  Index row_stride;
  Index column_stride;
};

/// A matrix whose element (i, j) is data[rows[i] + columns[j]]. It presents the patches of images
/// as rows without copying them. Both lists must be strictly increasing.
template <class T>
struct Indexed {
  Indexed transposed() const { return {data, columns, rows}; }

  const T* row(Index i) const { return data + rows[i]; }
  Index column(Index j) const { return columns[j]; }

  const T* data;
  const Index* rows;
  const Index* columns;
};

#ifdef __AVX512F__
constexpr int kTileVectors = 4;
#else
constexpr int kTileVectors = 2;
#endif

/// A product takes this many columns of its right operand at a time.
template <class T>
constexpr Index kPanelWidth = kTileVectors* Lanes<T>::kCount;

/// A right operand that has been copied panel by panel, so that products read it straight through.
template <class T>
struct Panels {
  static Index size(Index depth, Index columns) { return depth * (columns + kPanelWidth<T>); }
  /// Copies `from`, a [depth, columns] matrix, to `size(depth, columns)` elements at `to`.
  static Panels of(const Strided<T>& from, Index depth, Index columns, T* to);

  const T* row(Index i) const { return data + i * row_stride; }
  /// `j` is the first column of a panel.
  Index column(Index j) const { return j * depth; }

  static constexpr Index row_stride = kPanelWidth<T>, column_stride = 1;
  const T* data;
  Index depth;
};

/// Where a product goes: a dense [rows, columns] matrix, summed over `depth`.
template <class T>
struct Product {
  T* data;
  Index rows;
  Index columns;
  Index depth;
  const T* bias = nullptr;  ///< One row, added to every row.
  bool accumulate = false;  ///< Adds to what `data` holds; excludes a bias.
  bool rectify = false;     ///< Applies a ReLU last.
};

/// c = a b. It allocates nothing, and the order of its sums depends on the sizes alone.
template <class T, class Left, class Right>
void multiply(const Product<T>& c, const Left& a, const Right& b);

/// Writes `from`, a [rows, columns] matrix, densely with `stride` elements from row to row.
template <class T>
void pack(T* to, Index stride, const Strided<T>& from, Index rows, Index columns);

}  // namespace troupe::cpu
