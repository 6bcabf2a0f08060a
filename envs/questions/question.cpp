#include "questions/question.h"

namespace troupe::questions {
namespace {

constexpr int kMostAlike = kAnswers - 1;

Receptacles some_of(Receptacles all, int count, Random& random) {
  while (static_cast<int>(all.count()) > count) all.reset(random.below(kMostReceptacles));
  return all;
}

}  // namespace

Question Question::draw(const Kitchen& kitchen, Random& random) {
  const std::vector<Receptacle>& receptacles = kitchen.receptacles();
  const auto count = static_cast<int>(receptacles.size());
  const Receptacles all((1U << count) - 1);
  Question question{.type = static_cast<Type>(random.below(kTypes)),
                    .container = kTable,
                    .object = random.below(kObjects),
                    .relevant = all};
  question.answer = random.below(question.type == kCounting ? kAnswers : 2);
  for (Receptacles& each : question.holders) each = some_of(all, random.below(kAnswers), random);

  Receptacles& asked = question.holders[question.object];
  if (question.type == kContainment) {
    while (question.container == kTable) question.container = receptacles[random.below(count)].kind;
    for (int i = 0; i < count; ++i)
      question.relevant[i] = receptacles[i].kind == question.container;
    // What lies elsewhere says nothing of the answer.
    asked = (asked & ~question.relevant) | some_of(question.relevant, question.answer, random);
  } else {
    const int each = question.type == kExistence ? 1 + random.below(kMostAlike) : 1;
    asked = some_of(all, question.answer * each, random);
  }
  return question;
}

bool Question::is_settled_by(Receptacles searched) const {
  const auto found = static_cast<int>((holders[object] & relevant & searched).count());
  return found >= (type == kCounting ? kMostAlike : 1) || (relevant & ~searched).none();
}

std::string Question::text() const {
  constexpr std::array kNames{"mug", "lime", "carrot", "fork"};
  constexpr std::array kContainers{"the fridge", "a cabinet", "the microwave", "the bin"};
  const std::string name = kNames.at(object);
  if (type == kCounting) return "How many " + name + "s are there?";
  return "Is there a " + name + " in " +
         (type == kExistence ? "the room" : kContainers.at(container)) + "?";
}

std::string Question::text_of(int some_answer) const {
  if (type == kCounting || some_answer > 1) return std::to_string(some_answer);
  return some_answer == 1 ? "yes" : "no";
}

}  // namespace troupe::questions
