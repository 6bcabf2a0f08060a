// The navigator walks to a waypoint. It plans on the costs of cells, makes one move, and plans
// again.
#pragma once

#include "questions/kitchen.h"

namespace troupe::questions {

/// What it costs to step onto each cell, as far as the navigator knows. A turn costs 1.
class Costs {
 public:
  static Costs unknown();
  static Costs true_of(const Kitchen& kitchen);

  /// Takes in the chance that each place of the window is blocked.
  void predict(Pose pose, std::span<const float> blocked);
  /// Takes in a step onto the cell, or a bump. No prediction overrides that.
  void feel(Cell cell, bool blocked);

  bool seems_blocked(Cell cell) const;
  /// The pose after the first move of the cheapest way between two different poses.
  Pose first_move(Pose from, Pose to) const;

 private:
  std::array<std::uint8_t, kCells> costs_;
  std::array<bool, kCells> felt_;
};

/// One walk to a waypoint, at which the heading must be as it was at the start.
struct Walk {
  static constexpr int kMostMoves = 20;

  static Walk to(Cell waypoint, Pose from) { return {from, {waypoint, from.heading}}; }
  /// Whether it has arrived, has run out of moves, or no longer believes that it can arrive.
  bool is_over(const Costs& costs) const {
    return pose == goal || moves == kMostMoves || costs.seems_blocked(goal.cell);
  }
  /// Returns false for a bump.
  bool move(const Kitchen& kitchen, Costs& costs);

  Pose pose, goal;
  int moves = 0;
};

/// The number of the cell under a place of the window, or `kCells` outside the room.
constexpr int cell_under(Pose pose, int place) {
  return is_inside(in_window(pose, place)) ? number_of(in_window(pose, place)) : kCells;
}

}  // namespace troupe::questions
