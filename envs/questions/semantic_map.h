#pragma once

#include "questions/question.h"

namespace troupe::questions {

/// What has been seen of each cell, as scores from 0 to 255. A pillar's are all 0.
class SemanticMap {
 public:
  enum Channel : std::uint8_t {
    kUnseen,
    kFree,
    kVisited,
    kHigh,
    kLow,
    kShut,
    kUnsearched,
    kFirstKind,
    kFirstObject = kFirstKind + static_cast<int>(kKinds),
    kChannels = kFirstObject + kObjects
  };
  static constexpr int kCropSide = 2 * kWindowSide + 1;

  static SemanticMap blank();
  static constexpr int channel_of(Kind kind) { return kFirstKind + static_cast<int>(kind); }

  double score(Cell cell, int channel) const { return cells_[number_of(cell)][channel] / 255.0; }
  void mark(Cell cell, int channel, bool holds) {
    cells_[number_of(cell)][channel] = holds ? 255 : 0;
  }
  /// Takes in one look for an object. A detection fills an empty score, and is otherwise averaged
  /// with it. A `confidence` of 0 is a miss, which fades the score to 0.8 of itself.
  void detect(Cell cell, int object, double confidence);

  /// Writes [kSide, kSide, kChannels].
  void write_whole(std::span<std::uint8_t> to) const;
  /// Writes [kCropSide, kCropSide, kChannels], centred on the pose. Its rows run from behind to
  /// ahead and its columns from left to right, and it is 0 outside the room.
  void write_crop(Pose pose, std::span<std::uint8_t> to) const;

 private:
  using Scores = std::array<std::uint8_t, kChannels>;

  std::array<Scores, kCells> cells_;
};

}  // namespace troupe::questions
