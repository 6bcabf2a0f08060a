// Places and headings in a room of square cells.
#pragma once

#include <array>

namespace troupe {

struct Cell {
  bool operator==(const Cell&) const = default;

  int x, y;
};

/// A heading counts quarter turns to the right, from the direction in which y grows.
struct Pose {
  bool operator==(const Pose&) const = default;

  /// The cell that lies so many cells ahead, and so many to the right.
  constexpr Cell at(int ahead, int right = 0) const {
    constexpr std::array<Cell, 4> kSteps{{{0, 1}, {1, 0}, {0, -1}, {-1, 0}}};
    const auto [x, y] = kSteps[heading % 4];
    return {cell.x + ahead * x + right * y, cell.y + ahead * y - right * x};
  }
  constexpr Pose turned(int quarters) const { return {cell, (heading + quarters + 4) % 4}; }

  Cell cell;
  int heading;
};

}  // namespace troupe
