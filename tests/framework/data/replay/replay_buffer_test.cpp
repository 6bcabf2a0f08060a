#include "replay_buffer.h"

#include <gmock/gmock.h>

#include "memory_estimate.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

using Drawn = ReplayBuffer::Drawn;

Values drawn_rows(const Table& sample, std::size_t column) { return sample[column].values(); }

/// A buffer of `rig`'s experiment, with what its actors played in some rounds.
ReplayBuffer played(Rig& rig, const ReplaySettings& settings, int rounds) {
  const Experiment& experiment = *rig.experiment;
  rig.start();
  rig.rounds(rounds);
  ReplayBuffer buffer(experiment.model.env, settings, 0.9,
                      std::int64_t{experiment.actors.count} * experiment.actors.envs_each);
  for (const Delivery& each : rig.delivered)
    buffer.add(each.rollout(), each.actor * experiment.actors.envs_each);
  return buffer;
}

TEST(Replay, NeverPairsAnObservationWithTheNextEpisodesFirst) {
  Rig rig;
  rig.probe({});
  rig.configure("Counter", "probe");
  Random random(1);
  for (const int steps : {9, 10, 11}) {
    ReplayBuffer buffer = played(rig, {.buffer_size = 4, .batch_size = 50}, steps);
    const Table sample = rig.sample(buffer, 50, random);
    Values expected = drawn_rows(sample, Drawn::kSeen);
    for (double& count : expected) ++count;
    EXPECT_EQ(drawn_rows(sample, Drawn::kSeen + 1), expected);
    EXPECT_THAT(drawn_rows(sample, Drawn::kDiscount),
                testing::Each(0.9F));  // a time limit is no ending
  }
}

// The environment shows its episode's number, drawn at random, and the step. An episode ends after
// 1 + number % 6 steps, for real if the number is even. Step t pays t.
TEST(Replay, GivesTheStacksAndReturnsOfTheEpisodeWhateverHasBeenOverwritten) {
  Rig rig;
  rig.probe({});
  for (const DType dtype : {DType::u8, DType::f32}) {
    rig.catalog.add_env(std::string(name_of(dtype)), "", [dtype](const Options&) {
      struct Numbered : Environment {
        void reset(Random& random, Observation observation) override {
          observation.set({number = random.below(250), step_count = 0});
        }
        Outcome step(Action /*action*/, Random& /*random*/, Observation observation) override {
          observation.set({number, ++step_count});
          const bool ends = step_count > std::fmod(number, 6);
          const bool even = std::fmod(number, 2) == 0;
          return {step_count, ends && even, ends && !even};
        }
        double number = 0, step_count = 0;
      };
      return EnvFactory::of({Space::box({2}, {0}, {255}, dtype), Space::discrete(2)},
                            [] { return std::make_unique<Numbered>(); });
    });
  }
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const int frames = 1 + random.below(4);
    const int n = 1 + random.below(4);
    const auto setting = [&](const std::string& key, int most) {
      return key + "=" + std::to_string(1 + random.below(most));
    };
    rig.configure(trial % 2 == 0 ? "u8" : "f32", "probe",
                  {"env.frame_stack=" + std::to_string(frames), setting("actors.count", 2),
                   setting("actors.envs_each", 2), setting("agent.rollout_steps", 5)});
    ReplayBuffer buffer = played(rig,
                                 {.buffer_size = 40 + random.below(40),
                                  .batch_size = 60,
                                  .n_step = n,
                                  .prioritized = trial % 3 == 0},
                                 1 + random.below(25));
    const Table sample = rig.sample(buffer, 60, random);
    const Values before = drawn_rows(sample, Drawn::kSeen);
    const Values after = drawn_rows(sample, Drawn::kSeen + 1);
    int full_returns = 0;
    for (int row = 0; row < 60; ++row) {
      const auto stack = [&](const Values& all) {
        return Values(&all[2 * frames * row], all.data() + 2 * frames * (row + 1));
      };
      const int number = static_cast<int>(stack(before)[0]);
      const auto stack_at = [&](int step) {
        Values expected(frames, number);
        for (int age = frames - 1; age >= 0; --age) expected.push_back(std::max(step - age, 0));
        return expected;
      };
      const int start = static_cast<int>(stack(before).back());
      const int length = 1 + number % 6;
      const double discount = drawn_rows(sample, Drawn::kDiscount)[row];
      const int end = discount == 0 ? length : static_cast<int>(stack(after).back());
      double reward = 0;
      for (int step = end; step > start; --step) reward = step + 0.9 * reward;

      ASSERT_EQ(stack(before), stack_at(start)) << trial;
      ASSERT_TRUE(start < end && end <= std::min(start + n, length)) << trial;
      ASSERT_NEAR(drawn_rows(sample, Drawn::kReward)[row], reward, 1e-5) << trial;
      ASSERT_NEAR(discount, end == length && number % 2 == 0 ? 0 : std::pow(0.9, end - start), 1e-6)
          << trial;
      ASSERT_TRUE(discount == 0 || stack(after) == stack_at(end)) << trial;
      full_returns += end == std::min(start + n, length) ? 1 : 0;
    }
    // Only an environment's newest steps may have a shorter return, as the rest is yet to come.
    EXPECT_TRUE(buffer.size() < 40 || full_returns > 30) << trial;
  }
}

// With alpha 1/2, errors of 1, 4 and 25 are priorities of 1, 2 and 5. With beta 1, a weight is the
// least priority over its own.
TEST(Replay, DrawsInProportionToPriorityAndWeighsThatOut) {
  Rig rig;
  rig.probe({});
  rig.configure("Counter", "probe");
  ReplayBuffer buffer = played(rig,
                               {.buffer_size = 9,
                                .batch_size = 800,
                                .prioritized = true,
                                .importance_exponent = Schedule::constant(1)},
                               3);
  Random random(1);
  const auto counts = [&] {
    Values tally(3);
    for (const double count : drawn_rows(rig.sample(buffer, 800, random), Drawn::kSeen))
      ++tally[static_cast<int>(count)];
    return tally;
  };
  const auto near = [](const Values& expected) {
    return testing::Pointwise(testing::DoubleNear(1.5), expected);
  };
  EXPECT_THAT(counts(), near({266.7, 266.7, 266.7}));
  std::vector<float> errors;
  for (const double count : drawn_rows(rig.sample(buffer, 800, random), Drawn::kSeen))
    errors.push_back(count == 0 ? 1 : count == 1 ? -4 : 25);
  buffer.set_priorities(rig.drawn, errors);
  EXPECT_THAT(counts(), near({100, 200, 500}));
  const Table sample = rig.sample(buffer, 800, random);
  EXPECT_NEAR(drawn_rows(sample, Drawn::kWeight).front(), 1, 1e-5);
  EXPECT_NEAR(drawn_rows(sample, Drawn::kWeight).back(), 0.2, 1e-5);

  buffer.add(rig.delivered[0].rollout(), 0);  // from 0 again, at the highest priority so far
  EXPECT_THAT(counts(), testing::Pointwise(testing::DoubleNear(3),
                                           Values{800 * 6 / 13.0, 800 * 2 / 13.0, 800 * 5 / 13.0}));
}

TEST(Replay, KeepsAMillionStepsOfFourStackedFramesInUnderEightGigabytes) {
  Rig rig;
  rig.configure("PaddleDuel-v0", "dqn",
                {"env.frame_stack=4", "agent.buffer_size=1e6", "agent.prioritized=true"});
  const Model& model = rig.experiment->model;
  const ReplayBuffer buffer(model.env, {.buffer_size = 10}, 0.9, 1);
  EXPECT_EQ(buffer.log().record_bytes(), 84 * 84 + 16);
  EXPECT_GT(MemoryEstimate(*rig.experiment, rig.experiment->actors.count).process, 1e6 * 84 * 84);
  EXPECT_LT(MemoryEstimate(*rig.experiment, rig.experiment->actors.count).process, 8e9);
}

TEST(RecordLog, ACopyKeepsItsRecordsWhileTheLogMovesOn) {
  RecordLog log(1, 10);
  for (int i = 0; i < 25; ++i) *log.append() = std::byte(i);
  const RecordLog copy = log;
  for (int i = 25; i < 99; ++i) *log.append() = std::byte(i);
  EXPECT_EQ(log.begin(), 89);
  EXPECT_EQ(copy.begin(), 15);
  for (const RecordLog* each : {&copy, &std::as_const(log)}) {
    for (std::int64_t i = each->begin(); i < each->end(); ++i) EXPECT_EQ(*(*each)[i], std::byte(i));
  }
}

}  // namespace
}  // namespace troupe::test
