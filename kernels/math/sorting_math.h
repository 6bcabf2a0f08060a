// Sorting by counting, written once for every device. It has no branches and needs no memory, which
// suits the short rows that networks sort.
#pragma once

#include <cstdint>

namespace troupe::math {

/// How many elements of a row come before its element `i`. Equal ones keep their order, and NaN
/// comes last, so the ranks of a row are always a permutation.
template <class T>
constexpr int rank_in(const T* row, int width, int i) {
  const T own = row[i];
  int rank = 0;
  if (own != own) {  // NOLINT(misc-redundant-expression)
    for (int j = 0; j < width; ++j)
      rank += j < i || row[j] == row[j] ? 1 : 0;  // NOLINT(misc-redundant-expression)
    return rank;
  }
  for (int j = 0; j < width; ++j) rank += (row[j] < own) | ((row[j] == own) & (j < i)) ? 1 : 0;
  return rank;
}

/// Puts one element in its place. One of the two results is null.
template <class T>
struct PlaceInOrder {
  constexpr void operator()(int index) const {
    const int column = index % width, start = index - column;
    const int place = start + rank_in(from + start, width, column);
    if (values != nullptr) values[place] = from[index];
    if (columns != nullptr) columns[place] = column;
  }

  const T* from;
  T* values;
  std::int32_t* columns;
  int width;
};

}  // namespace troupe::math
