// Units do not matter: the same task in other units gives the same weights.
#include "support/units.h"

#include <gmock/gmock.h>

#include <cmath>

#include "far_inputs.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

/// For every agent and kind of action, calls `test` with what it learns in plain units, and with a
/// function that learns in others.
template <class Test>
void for_every_agent(Test test) {
  const Rig rig;
  std::vector<std::pair<std::string, Settings>> forms{
      {"dqn", kRainbow},
      {"dqn", {"agent.huber=true"}},
      {"ppo", {"agent.value_clip=0.01", "network.memory=lstm", "network.memory_units=4"}},
      {"a3c", {"actors.send=gradients"}},
      {"impala", {"env.frame_stack=2"}}};
  for (const std::string& agent : rig.general_agents()) {
    if (agent != "probe") forms.push_back({agent, {}});
  }
  for (const auto& [agent, settings] : forms) {
    SCOPED_TRACE(agent + " with " + testing::PrintToString(settings));
    int kinds = 0;
    for (const bool continuous : {false, true}) {
      if (const auto plain = learn_in({}, agent, continuous, settings)) {
        test(*plain, [&, &agent = agent, &settings = settings](const Units& units) {
          return learn_in(units, agent, continuous, settings).value();
        });
        ++kinds;
      }
    }
    EXPECT_GT(kinds, 0);
  }
}

TEST(Units, ThatDifferByPowersOfTwoGiveEveryAgentTheSameBits) {
  Random random(19);
  for_every_agent([&](const Learned& plain, const auto& learn) {
    const Units units = Units::draw(random, true);
    const Learned other = learn(units);
    EXPECT_TRUE(other.weights == plain.weights);
    NamedValues expected = plain.metrics;
    for (auto& [name, value] : expected) value *= name == "value" ? units.pay : 1;
    EXPECT_EQ(other.metrics, expected);
  });
}

// One update moves a weight by about the learning rate, 1e-3.
TEST(Units, OfAnyScaleAndOffsetChangeOnlyTheRounding) {
  Random random(20);
  for_every_agent([&](const Learned& plain, const auto& learn) {
    EXPECT_LT(worst_error(learn(Units::draw(random, false)).weights, plain.weights), 5e-5);
  });
}

TEST(Units, MatterWithoutNormalisation) {
  for (const auto& [off, units] :
       {std::pair("normalize.rewards=false", Units{.pay = 1e-6}),
        {"normalize.observations=false", Units{.gains = {1e3, 1, 1, 1}}}}) {
    EXPECT_GT(worst_error(learn_in(units, "ppo", false, {off}).value().weights,
                          learn_in({}, "ppo", false, {off}).value().weights),
              1e-3)
        << off;
  }
}

class Normalization : public testing::Test {
 protected:
  /// Plays one rollout of `steps`, and gives what `shown` makes of its batch.
  Values first_batch(const Space& space, int steps, const Script& script,
                     const std::function<Expr(const Batch&)>& shown, Settings settings) {
    rig_.catalog = Rig().catalog;
    rig_.script({space, Space::discrete(2)}, script);
    rig_.probe({.learn = [=](Update& update) { return shown(update.batch()); }});
    settings.push_back("agent.rollout_steps=" + std::to_string(steps));
    rig_.configure("Scripted", "probe", settings);
    rig_.start();
    rig_.rounds();
    return rig_.probed();
  }
  static Expr last_two_rows(Expr x) { return reshape(slice(x, 0, x.size(0) - 2, 2), {-1}); }

  Rig rig_;
};

// 399 returns of 0 and one of 7e5 have a deviation of 34,956, so that reward would read as 20.
TEST_F(Normalization, MakesRoomForARareRewardBeforeItIsLearnedFrom) {
  const Values rewards = first_batch(
      Space::discrete(1), 400,
      [](int step, Action, Random&, Observation) { return Outcome{step == 400 ? 7e5 : 0}; },
      [](const Batch& batch) { return last_two_rows(batch.rewards); }, {"normalize.rewards=true"});
  EXPECT_LT(worst_error(rewards, {0, 5}), 1e-6);
}

// Element 0 is stuck, and 1 moves by one unit of rounding. Element 2 has a mean of 3 / 400, and its
// deviation of 0.11 would put both of its rare values beyond 9.
TEST_F(Normalization, ReadsAConstantAsZeroAndKeepsRareValuesApart) {
  const Values inputs = first_batch(
      Space::box({3}, {0}, {100}), 400,
      [](int step, Action, Random&, Observation observation) {
        observation.set({20, 16 + step % 2 * 0x1p-19, std::clamp(step - 397.0, 0.0, 2.0)});
        return Outcome{};
      },
      [](const Batch& batch) { return last_two_rows(batch.observations.fields[0].value); },
      {"normalize.observations=true"});
  EXPECT_LT(worst_error(inputs, {0, 0, 10 * 0.9925 / 1.9925, 0, 0, 10}), 1e-5);

  FarInputs far(rig_.experiment->model, rig_.learner->checkpoint());
  Table seen = make_table(rig_.experiment->model.seen, 4);
  seen[0] = HostTensor::from_values({DType::f32, {4, 3}},
                                    Values{20.02, 16, 4, 20, 16, 4.5, 23, 16, 0, 20, 16, -2});
  far.add(seen);
  EXPECT_EQ(far.count(), 2);
  EXPECT_THAT(far.describe().value(),
              HasSubstr("element 2 of observation was 4.5, and in training from 0 to 2"));
}

// In channel 0, one pixel of 64 has a deviation of 16, so the channel's is 2. Channel 1 is still.
TEST_F(Normalization, GivesAStillPixelTheScaleOfItsChannel) {
  for (const auto& [shape, second_pixel, second_channel] :
       {std::tuple(Shape{8, 8, 2}, 2, 1), {Shape{2, 8, 8}, 1, 64}}) {
    first_batch(
        Space::box(shape, {0}, {255}, DType::u8), 2,
        [](int step, Action, Random&, Observation observation) {
          std::ranges::fill(observation.bytes(), std::byte{87});
          observation.bytes()[0] = step == 0 ? std::byte{116} : std::byte{84};
          return Outcome{};
        },
        [](const Batch& batch) { return batch.rewards; }, {"normalize.images=true"});
    const Values scales = rig_.learner->checkpoint().at("normalize/observation/deviation").values();
    EXPECT_EQ(scales[0], 16);
    EXPECT_EQ(scales[second_pixel], 2);
    EXPECT_GT(scales[second_channel], 1e30);
  }
}

// The channel's scale is a little over 2. Pixel 1 has a mean of 87.1, and pixel 2 one of 87.5.
TEST_F(Normalization, ReadsAPixelThatSeldomChangesAsExactlyZero) {
  first_batch(
      Space::box({8, 8, 1}, {0}, {255}, DType::u8), 40,
      [](int step, Action, Random&, Observation observation) {
        std::ranges::fill(observation.bytes(), std::byte{87});
        observation.bytes()[0] = step % 2 == 0 ? std::byte{116} : std::byte{84};
        if (step == 7) observation.bytes()[1] = std::byte{91};
        if (step % 2 == 0) observation.bytes()[2] = std::byte{88};
        return Outcome{};
      },
      [](const Batch& batch) { return batch.rewards; }, {"normalize.images=true"});
  const Values means = rig_.learner->checkpoint().at("normalize/observation/mean").values();
  EXPECT_EQ(Values(means.begin(), means.begin() + 4), (Values{100, 87, 87.5, 87}));
}

// Together the fields hold 0, 2, 4 and 6, with a mean of 3 and a deviation of sqrt(5).
TEST(SiameseFields, ShareTheirStatistics) {
  Rig rig;
  const Space gauge = Space::box({1}, {0}, {9});
  rig.script({Space::dict({{"view", gauge}, {"goal", gauge}}), Space::discrete(2)},
             [](int step, Action, Random&, Observation observation) {
               observation.set({2.0 * step}, 0);
               observation.set({2.0 * step + 4}, 1);
               return Outcome{};
             });
  rig.configure("Scripted", "a3c", {"agent.rollout_steps=2", "network.siamese=[4]"});
  rig.start();
  rig.rounds();
  for (const std::string field : {"view", "goal"}) {
    const NamedTensors saved = rig.learner->checkpoint();
    EXPECT_EQ(saved.at("normalize/observation." + field + "/mean").values()[0], 3);
    EXPECT_NEAR(saved.at("normalize/observation." + field + "/deviation").values()[0], std::sqrt(5),
                1e-6);
  }
}

}  // namespace
}  // namespace troupe::test
