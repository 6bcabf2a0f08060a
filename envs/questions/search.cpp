#include "questions/search.h"

namespace troupe::questions {
namespace {

double confidence_of_detection(bool present, double errors, Random& random) {
  if (errors == 0) return present ? 1 : 0;
  if (random.uniform() >= (present ? 1 - errors : errors / 10)) return 0;
  return present ? random.uniform(0.6, 1) : random.uniform(0.3, 0.7);
}

}  // namespace

Search Search::begin(const Kitchen& kitchen, Random& random) {
  Search search{.question = Question::draw(kitchen, random),
                .map = SemanticMap::blank(),
                .pose = kitchen.random_pose(random)};
  for (std::size_t i = 0; i < kitchen.receptacles().size(); ++i)
    search.shut[i] = kitchen.receptacles()[i].has_door();
  return search;
}

void Search::look(const Kitchen& kitchen, double errors, Random& random) {
  const auto uncover = [&](Cell cell) {
    cells_seen += map.score(cell, SemanticMap::kUnseen) > 0 ? 1 : 0;
    map.mark(cell, SemanticMap::kUnseen, false);
    map.mark(cell, SemanticMap::kFree, kitchen.is_free(cell));
  };
  uncover(pose.cell);
  map.mark(pose.cell, SemanticMap::kVisited, true);
  for (int place = 0; place < kWindow; ++place) {
    if (!kitchen.is_in_sight(pose, place)) continue;
    const Cell cell = in_window(pose, place);
    uncover(cell);
    const int index = kitchen.receptacle_at(cell);
    if (index < 0) continue;
    const Receptacle& receptacle = kitchen.receptacles()[index];
    if (!shut[index] && pitch == receptacle.height && ahead_of(place) <= kReach) {
      searched.set(index);
      for (int object = 0; object < kObjects; ++object) {
        map.detect(cell, object,
                   confidence_of_detection(question.holders[object][index], errors, random));
      }
    }
    map.mark(cell, SemanticMap::channel_of(receptacle.kind), true);
    map.mark(cell, SemanticMap::kHigh, receptacle.height > 0);
    map.mark(cell, SemanticMap::kLow, receptacle.height < 0);
    map.mark(cell, SemanticMap::kShut, shut[index]);
    map.mark(cell, SemanticMap::kUnsearched, !searched[index]);
  }
}

int Search::handled(const Kitchen& kitchen, bool opening) const {
  for (const int right : {0, -1, 1, -2, 2}) {
    for (int row = 0; row < kReach; ++row) {
      const int place = row * kWindowSide + kWindowSide / 2 + right;
      const int index = kitchen.receptacle_at(in_window(pose, place));
      if (index < 0) continue;
      const Receptacle& receptacle = kitchen.receptacles()[index];
      if (receptacle.has_door() && shut[index] == opening && receptacle.height == pitch &&
          kitchen.is_in_sight(pose, place))
        return index;
    }
  }
  return -1;
}

}  // namespace troupe::questions
