#include "questions/kitchen.h"

#include <algorithm>
#include <cmath>

namespace troupe::questions {

Kitchen::Kitchen(Random random) {
  tiles_.fill(kFloor);
  std::array kinds{kFridge, kCabinet, kCabinet, kMicrowave, kBin, kTable};
  random.shuffle(std::span<Kind>(kinds));
  for (const Kind kind : std::span(kinds).first(3 + random.below(kMostReceptacles - 2))) {
    const int height = kind == kBin ? -1 : kind == kCabinet ? 2 * random.below(2) - 1 : 0;
    const Cell cell = place(static_cast<std::int8_t>(receptacles_.size()), random);
    receptacles_.push_back({cell, kind, height});
  }
  for (int pillars = 4 + random.below(5); pillars > 0; --pillars) place(kPillar, random);
}

Cell Kitchen::place(std::int8_t tile, Random& random) {
  while (true) {
    const Cell cell = random_pose(random).cell;
    tiles_[number_of(cell)] = tile;
    if (is_sound()) return cell;
    tiles_[number_of(cell)] = kFloor;
  }
}

bool Kitchen::is_sound() const {
  std::array<bool, kCells> touched{};
  std::array<int, kCells> queue{
      static_cast<int>(std::ranges::find(tiles_, kFloor) - tiles_.begin())};
  touched[queue[0]] = true;
  for (int done = 0, size = 1; done < size; ++done) {
    for (int heading = 0; heading < 4; ++heading) {
      const Cell next = Pose{cell_of(queue[done]), heading}.at(1);
      if (is_inside(next) && !std::exchange(touched[number_of(next)], true) && is_free(next))
        queue[size++] = number_of(next);
    }
  }
  return std::ranges::equal(tiles_, touched,
                            [](int tile, bool reached) { return reached || tile == kPillar; });
}

bool Kitchen::is_in_sight(Pose pose, int place) const {
  const int ahead = ahead_of(place), right = right_of(place);
  for (int step = 1; step < ahead; ++step) {
    const auto aside = static_cast<int>(std::lround(static_cast<double>(right * step) / ahead));
    if (receptacle_at(pose.at(step, aside)) == kPillar) return false;
  }
  return is_inside(in_window(pose, place));
}

void Kitchen::scan(Pose pose, Random& random, std::span<float> depths) const {
  for (int ray = 0; ray < kRays; ++ray) {
    const double slope = (2 * ray + 1.0) / kRays - 1, stride = 1 / std::abs(slope);
    // The ray leaves its cell by the front or by the side, whichever comes first.
    double depth = 0, to_front = 0.5, to_side = stride / 2;
    for (int ahead = 0, aside = 0; is_free(pose.at(ahead, slope > 0 ? aside : -aside));) {
      depth = std::min(to_front, to_side);
      if (to_front < to_side) {
        ++ahead;
        to_front += 1;
      } else {
        ++aside;
        to_side += stride;
      }
    }
    depths[ray] = static_cast<float>(depth / kSide * (1 + 0.05 * random.normal()));
  }
}

Pose Kitchen::random_pose(Random& random) const {
  while (true) {
    if (const Cell cell = cell_of(random.below(kCells)); is_free(cell))
      return {cell, random.below(4)};
  }
}

Kitchens::Kitchens(const Options& options)
    : source_(options.integer("seed", 1, {0}, "fixes the generated rooms")),
      count_(static_cast<int>(options.integer("room_count", 1000, {1, 1e6},
                                              "how many rooms each of the two sets has"))) {
  const bool unseen = options.choice("rooms", "trained", {"trained", "unseen"},
                                     "which of two separate sets of rooms to use") == "unseen";
  source_ = source_.fork(unseen ? 1 : 0);
}

}  // namespace troupe::questions
