// Generated scenes: a furnished room on a grid, in which every wall has a colour of its own.
#pragma once

#include <array>

#include "grid.h"
#include "navigation/scene.h"
#include "troupe/random.h"

namespace troupe::navigation {

class Room {
 public:
  static constexpr int kViewHeight = 48, kViewWidth = 64, kFeatureSize = 256;
  static constexpr int kFewestStates = 200;

  /// Random colours say nothing of where a tile is. Graded ones change steadily across the room.
  enum class Colours : std::uint8_t { random, graded };

  /// The same two numbers always give the same room, whatever its colours.
  Room(std::int64_t seed, int number, Colours colours = Colours::random);

  Scene scene() const;
  /// From `kFewestStates` to 224.
  int states() const { return 4 * static_cast<int>(free_cells_.size()); }
  Pose pose(int state) const { return {free_cells_[state / 4], state % 4}; }
  void draw_view(int state, std::span<std::uint8_t> rgb) const;

 private:
  static constexpr int kSide = 10;  ///< With the walls.
  using Colour = std::array<float, 3>;
  struct Tile {
    bool solid = false;
    Colour floor{};
    std::array<Colour, 4> walls{}, pictures{};  ///< By the heading that faces them.
  };

  static Cell ahead(Cell cell, int heading) { return Pose{cell, heading}.at(1); }
  Tile& tile(Cell cell) { return tiles_.at(cell.y * kSide + cell.x); }
  const Tile& tile(Cell cell) const { return tiles_.at(cell.y * kSide + cell.x); }
  void grade_colours();
  /// Lists the free cells, and says whether they hang together.
  bool find_free_cells();
  std::vector<std::int32_t> graph() const;
  void draw_column(Pose pose, int column, std::span<std::uint8_t> rgb) const;

  int number_;
  std::array<Tile, std::size_t{kSide} * kSide> tiles_;
  std::vector<Cell> free_cells_;
};

}  // namespace troupe::navigation
