#include "questions/semantic_map.h"

#include <cmath>
#include <cstring>

namespace troupe::questions {

SemanticMap SemanticMap::blank() {
  SemanticMap map{};
  for (Scores& scores : map.cells_) scores[kUnseen] = 255;
  return map;
}

void SemanticMap::detect(Cell cell, int object, double confidence) {
  const double old = score(cell, kFirstObject + object);
  const double now = confidence == 0 ? 0.8 * old : old == 0 ? confidence : (old + confidence) / 2;
  cells_[number_of(cell)][kFirstObject + object] =
      static_cast<std::uint8_t>(std::lround(255 * now));
}

void SemanticMap::write_whole(std::span<std::uint8_t> to) const {
  std::memcpy(to.data(), cells_.data(), sizeof cells_);
}

void SemanticMap::write_crop(Pose pose, std::span<std::uint8_t> to) const {
  static constexpr Scores kOutside{};
  std::uint8_t* next = to.data();
  for (int ahead = -kWindowSide; ahead <= kWindowSide; ++ahead) {
    for (int right = -kWindowSide; right <= kWindowSide; ++right, next += kChannels) {
      const Cell cell = pose.at(ahead, right);
      std::memcpy(next, is_inside(cell) ? &cells_[number_of(cell)] : &kOutside, kChannels);
    }
  }
}

}  // namespace troupe::questions
