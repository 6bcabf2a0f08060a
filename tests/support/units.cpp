#include "support/units.h"

#include <cmath>

namespace troupe::test {

Units Units::draw(Random& random, bool exact) {
  const auto factor = [&] {
    return std::exp2(exact ? random.below(81) - 40 : random.uniform(-40, 40));
  };
  Units units{.pay = factor()};
  for (std::size_t i = 0; i < units.gains.size(); ++i) {
    units.gains.at(i) = factor();
    if (!exact) units.offsets.at(i) = units.gains.at(i) * random.uniform(-10, 10);
  }
  return units;
}

std::optional<Learned> learn_in(const Units& units, const std::string& agent, bool continuous,
                                const Settings& settings, const std::string& device) {
  const auto reading = [units](std::size_t i, double value) {
    return static_cast<float>(units.gains.at(i) * value + units.offsets.at(i));
  };
  Rig rig;
  rig.script({Space::dict({{"gauges", Space::box({3}, {-INFINITY}, {INFINITY})},
                           {"picture", Space::box({8, 8, 1}, {-INFINITY}, {INFINITY})}}),
              continuous ? Space::box({1}, {-1}, {1}) : Space::discrete(2)},
             [=](int step, Action action, Random& random, Observation observation) {
               const bool is_rare = random.below(20) == 0;
               observation.set({reading(0, step % 2 + random.uniform()), reading(1, 7),
                                reading(2, is_rare ? 1 : 0)},
                               0);
               const std::span<float> picture = observation.field<float>(1);
               std::ranges::fill(picture, reading(3, 0.5));
               picture[random.below(64)] = reading(3, 2);
               if (step == 0) return Outcome{};
               const double choice = continuous ? action.values[0] : 2.0 * action.choices[0] - 1;
               const double reward = (step % 2 == 0 ? choice : -choice) + (is_rare ? 100 : 0.5);
               return Outcome{units.pay * reward, random.below(10) == 0};
             });
  if (!rig.configure_small("Scripted", agent, settings)) return std::nullopt;
  rig.start({}, open_device(device));
  rig.rounds(4);

  Learned learned{.metrics = rig.learner->progress().learning};
  for (const Variable& variable : rig.experiment->model.layout.variables()) {
    const auto first = rig.weights().begin() + static_cast<std::ptrdiff_t>(variable.offset);
    if (variable.trainable)
      learned.weights.insert(learned.weights.end(), first, first + variable.type().size());
  }
  return learned;
}

}  // namespace troupe::test
