// One episode's search of a kitchen: where the searcher stands, and what it has opened and seen.
#pragma once

#include "questions/semantic_map.h"

namespace troupe::questions {

struct Search {
  /// One can open a receptacle, or look into it, from this many cells away.
  static constexpr int kReach = 3;

  static Search begin(const Kitchen& kitchen, Random& random);

  /// Enters all that is in sight into the map. `errors` is the chance that an object is missed, and
  /// ten times the chance that one is detected where there is none.
  void look(const Kitchen& kitchen, double errors, Random& random);
  /// What the manipulator would open, or else close: of those with a door in reach at this pitch,
  /// the one nearest to the middle of the view. It is negative if there is none.
  int handled(const Kitchen& kitchen, bool opening) const;

  Question question;
  SemanticMap map;
  Pose pose;
  int pitch = 0;
  Receptacles shut, searched;
  int cells_seen = 0;
};

}  // namespace troupe::questions
