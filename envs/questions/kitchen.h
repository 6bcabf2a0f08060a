// A generated kitchen: a floor of cells, a few pillars, and receptacles that hold things.
#pragma once

#include <span>
#include <vector>

#include "grid.h"
#include "troupe/options.h"
#include "troupe/random.h"

namespace troupe::questions {

constexpr int kSide = 9, kCells = kSide * kSide;
/// The window is the square of cells just ahead. Its places count from the near left, row by row.
constexpr int kWindowSide = 5, kWindow = kWindowSide * kWindowSide;
constexpr int kMostReceptacles = 5;

constexpr bool is_inside(Cell cell) {
  return cell.x >= 0 && cell.x < kSide && cell.y >= 0 && cell.y < kSide;
}
constexpr int number_of(Cell cell) { return cell.y * kSide + cell.x; }
constexpr Cell cell_of(int number) { return {number % kSide, number / kSide}; }
constexpr int ahead_of(int place) { return place / kWindowSide + 1; }
constexpr int right_of(int place) { return place % kWindowSide - kWindowSide / 2; }
constexpr Cell in_window(Pose pose, int place) { return pose.at(ahead_of(place), right_of(place)); }

/// The first three have doors.
enum Kind : std::uint8_t { kFridge, kCabinet, kMicrowave, kBin, kTable, kKinds };

struct Receptacle {
  bool has_door() const { return kind < kBin; }

  Cell cell;
  Kind kind;
  int height;  ///< The pitch at which one looks into it: -1 is down, 0 is level and 1 is up.
};

/// All its free cells hang together, and each receptacle stands beside one of them.
class Kitchen {
 public:
  static constexpr int kRays = 32;

  explicit Kitchen(Random random);

  const std::vector<Receptacle>& receptacles() const { return receptacles_; }
  bool is_free(Cell cell) const { return is_inside(cell) && tiles_[number_of(cell)] == kFloor; }
  /// The index of the receptacle there, or a negative number.
  int receptacle_at(Cell cell) const { return is_inside(cell) ? tiles_[number_of(cell)] : kPillar; }
  /// Whether a place of the window lies in the room, with no pillar before it.
  bool is_in_sight(Pose pose, int place) const;
  /// The distance to the first obstacle along each ray of a quarter circle, from the left, as a
  /// share of the room's side. Each is off by some 5%.
  void scan(Pose pose, Random& random, std::span<float> depths) const;
  Pose random_pose(Random& random) const;

 private:
  static constexpr std::int8_t kFloor = -1, kPillar = -2;

  /// Puts the tile on some cell where it bars no way.
  Cell place(std::int8_t tile, Random& random);
  bool is_sound() const;

  std::array<std::int8_t, kCells> tiles_{};
  std::vector<Receptacle> receptacles_;
};

/// The kitchens that an environment's options ask for.
class Kitchens {
 public:
  explicit Kitchens(const Options& options);

  /// A kitchen is what `Kitchen` makes of the result.
  Random draw(Random& random) const { return source_.fork(random.below(count_)); }

 private:
  Random source_;
  int count_;
};

}  // namespace troupe::questions
