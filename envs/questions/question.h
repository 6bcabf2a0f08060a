#pragma once

#include <bitset>
#include <string>

#include "questions/kitchen.h"

namespace troupe::questions {

constexpr int kObjects = 4;  ///< The classes of things. A receptacle holds at most one of each.
constexpr int kAnswers = 4;
enum Type : std::uint8_t { kExistence, kCounting, kContainment, kTypes };
/// A bit for each of a kitchen's receptacles.
using Receptacles = std::bitset<kMostReceptacles>;

/// A question, with the things in the kitchen that make its answer true.
struct Question {
  /// Each type is equally likely, and so is each of its answers, whatever the kitchen.
  static Question draw(const Kitchen& kitchen, Random& random);

  /// Whether the answer is certain for one who has looked into these receptacles.
  bool is_settled_by(Receptacles searched) const;
  std::string text() const;
  std::string text_of(int some_answer) const;

  Type type;
  Kind container;  ///< `kTable`, which is never asked about, unless the type is containment.
  int object;
  int answer;                                 ///< A count, or 0 for no and 1 for yes.
  Receptacles relevant;                       ///< Those whose contents bear on the answer.
  std::array<Receptacles, kObjects> holders;  ///< For each class, those that hold one.
};

}  // namespace troupe::questions
