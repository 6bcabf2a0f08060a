#include "hindsight.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>
#include "support/rig.h"

namespace troupe::test {
namespace {

/// It achieves 1, 2, 3 and 4, and that last step ends it. A goal that is met pays 1 and ends the
/// task.
class HindsightTest : public testing::Test {
 protected:
  struct Row {
    double step, goal, reward, discount, reached;
  };

  std::vector<Row> relabelled(double real_goal, const std::string& her, std::int64_t n_step = 1) {
    const Space number = Space::box({1}, {0}, {9});
    const auto judge = [](std::span<const float> achieved, std::span<const float> desired) {
      return Outcome{achieved[0] == desired[0] ? 1.0 : 0, achieved[0] == desired[0]};
    };
    Rig rig;
    rig.script({.observation = Space::dict({{"achieved_goal", number}, {"desired_goal", number}}),
                .action = Space::discrete(2),
                .judge_goal = judge},
               [=](int step, Action, Random&, Observation observation) {
                 observation.set({1.0 * step}, 0);
                 observation.set({real_goal}, 1);
                 return Outcome{step == real_goal ? 1.0 : 0, step == 4};
               });
    rig.configure("Scripted", "dqn", {"agent.her=" + her, "agent.rollout_steps=8"});
    rig.start();
    rig.rounds();
    const Model& model = rig.experiment->model;
    ReplayBuffer buffer(model.env, {.buffer_size = 20, .batch_size = kRows, .n_step = n_step}, 0.5,
                        1);
    buffer.add(rig.delivered[0].rollout(), 0);
    Random random(1);
    Table sample = rig.sample(buffer, kRows, random);
    Hindsight(model.hindsight.value(), model.env, n_step)
        .relabel(buffer, rig.drawn, 0, random, sample);

    EXPECT_EQ(sample[ReplayBuffer::kSeen + 1].values(), sample[ReplayBuffer::kSeen + 3].values());
    std::vector<Row> rows;
    for (int row = 0; row < kRows; ++row) {
      const auto at = [&](int column) -> double { return sample[column].as<float>()[row]; };
      rows.push_back({at(ReplayBuffer::kSeen) + 1, at(ReplayBuffer::kSeen + 1),
                      at(ReplayBuffer::kReward), at(ReplayBuffer::kDiscount),
                      at(ReplayBuffer::kSeen + 2)});
    }
    return rows;
  }

  static constexpr int kRows = 4000;
};

// A fifth keeps the real goal, and step 1 takes each of the goals 1 to 4 as often. Among its 1,000
// rows, 0.055 is more than four deviations of a share of 0.2.
TEST_F(HindsightTest, FutureGoalsIncludeTheStepsOwnAndTheFinalOne) {
  std::map<double, double> shares;
  const std::vector<Row> rows = relabelled(9, "true");
  const auto firsts = static_cast<double>(std::ranges::count(rows, 1, &Row::step));
  for (const Row& row : rows) {
    ASSERT_GE(row.goal, row.step);
    ASSERT_EQ(row.reward, row.goal == row.step ? 1 : 0);
    ASSERT_EQ(row.discount, row.goal == row.step || row.step == 4 ? 0 : 0.5);
    if (row.step == 1) shares[row.goal] += 1 / firsts;
  }
  for (const double goal : {1, 2, 3, 4, 9}) EXPECT_NEAR(shares[goal], 0.2, 0.055) << goal;
}

TEST_F(HindsightTest, AnEndingStaysUnlessTheRealGoalCausedIt) {
  for (const auto& [real_goal, discount] : {std::pair(9, 0.0), std::pair(4, 0.5)}) {
    int count = 0;
    for (const Row& row : relabelled(real_goal, R"({"strategy": "episode"})")) {
      if (row.step != 4 || row.goal > 3) continue;
      ++count;
      ASSERT_EQ(row.reward, 0);
      ASSERT_EQ(row.discount, discount) << real_goal;
      ASSERT_EQ(row.reached, 4);
    }
    EXPECT_GT(count, 0);
  }
}

TEST_F(HindsightTest, AReturnOfSeveralStepsEndsAtTheNewGoal) {
  for (const Row& row : relabelled(9, "true", 3)) {
    const double wait = row.goal - row.step;
    ASSERT_EQ(row.reward, wait < 3 ? std::pow(0.5, wait) : 0);
    ASSERT_EQ(row.reached, std::min({row.goal, row.step + 2, 4.0}));
    ASSERT_EQ(row.discount, wait < 3 || row.step > 1 ? 0 : 0.125);
  }
  for (const Row& row : relabelled(9, R"({"strategy": "final", "goals": 1})"))
    ASSERT_THAT(row.goal, testing::AnyOf(4, 9));
}

// Episodes have 3 or 7 steps, and show 10 x their length + the step.
TEST(ReplayedSequences, LieInOneEpisodeAndBeginWithTheStateThatTheActorHad) {
  Rig rig;
  rig.script({Space::box({1}, {0}, {99}), Space::discrete(2)},
             [length = 0](int step, Action, Random& random, Observation observation) mutable {
               if (step == 0) length = 3 + 4 * random.below(2);
               observation.set({10.0 * length + step});
               return Outcome{.truncated = step == length};
             });
  rig.probe({.act = [](const Observations& seen, bool) {
    seen.remember("count", seen.recall("count", 1) + 1);
    return Decision{seen.first.graph().constant({DType::i32, {seen.first.size(), 1}}, {0})};
  }});
  rig.configure("Scripted", "probe", {kRaw, "agent.rollout_steps=60"});
  rig.start();
  rig.rounds();
  const Model& model = rig.experiment->model;
  constexpr int kSteps = 5, kWidth = 100;
  ReplayBuffer buffer(
      model.env,
      {.buffer_size = 99, .batch_size = std::int64_t{kSteps} * kWidth, .prioritized = true}, 0.5, 1,
      {model.memories, kSteps});
  buffer.add(rig.delivered[0].rollout(), 0);
  Table sample = make_table(ReplayBuffer::sample_columns(model.env, model.memories),
                            std::int64_t{kSteps} * kWidth);
  Random random(1);
  buffer.sample(0, random, sample);

  std::set<double> starts;
  const auto at = [&](int column, int row) { return sample[column].as<float>()[row]; };
  for (int row = 0; row < kSteps * kWidth; ++row) {
    const float start = at(ReplayBuffer::kSeen, row % kWidth),
                step = std::floor(1.0F * row / kWidth);
    starts.insert(start);
    if (start == 30 && step >= 3) {
      ASSERT_EQ(at(ReplayBuffer::kWeight, row), 0);
    }
    if (at(ReplayBuffer::kWeight, row) == 0) continue;
    ASSERT_EQ(at(ReplayBuffer::kSeen, row), start + step);
    ASSERT_EQ(at(ReplayBuffer::kSeen + 1, row), std::fmod(start, 10) + step);
    ASSERT_EQ(at(ReplayBuffer::kSeen + 2, row), start + step + 1);
    ASSERT_EQ(at(ReplayBuffer::kSeen + 3, row), std::fmod(start, 10) + step + 1);
  }
  EXPECT_THAT(starts, testing::ElementsAre(30, 70, 71, 72));
  EXPECT_GT(std::ranges::count(sample[ReplayBuffer::kWeight].as<float>(), 1), 4 * kWidth);
}

}  // namespace
}  // namespace troupe::test
