#include "bottleneck.h"

#include <gmock/gmock.h>

#include "support/rig.h"

namespace troupe::test {
namespace {

TEST(TimeSplit, IsWhatAnActorWouldSee) {
  Rig rig;
  const auto split = [&](const TimeSpent& spent, const Settings& settings,
                         double remote_actors = 0) {
    rig.configure("CartPole-v1", "ppo", settings);
    TimeSplit result = split_time(spent, 8, *rig.experiment, true, remote_actors);
    result.advice = speed_advice(result, *rig.experiment, true);
    return result;
  };
  // Two actors at once play for 2 s and act for 1 s each; the learner then takes 4 s.
  const TimeSplit in_turn = split({4, 2, 0, 4}, {"threads=2", "actors.count=2"});
  EXPECT_THAT(in_turn.shares, testing::ElementsAre(0.25, 0.125, 0.5, 0.125));
  EXPECT_THAT(in_turn.advice, testing::HasSubstr("actors.sync=pipelined"));
  // On one thread they take turns.
  EXPECT_THAT(split({4, 2, 0, 1}, {"threads=1", "actors.count=2"}).shares,
              testing::ElementsAre(0.5, 0.25, 0.125, 0.125));
  // A learner that works beside busy actors holds nobody up.
  const TimeSplit beside =
      split({14, 2, 0, 4}, {"threads=4", "actors.count=2", "actors.sync=async"});
  EXPECT_THAT(beside.shares, testing::ElementsAre(0.875, 0.125, 0, 0));
  EXPECT_THAT(beside.advice, testing::HasSubstr("actors.count"));
  // Four remote actors play for 4 s each.
  const TimeSplit remote = split({16, 0, 0, 1}, {"actors.count=0"}, 4);
  EXPECT_THAT(remote.shares, testing::ElementsAre(0.5, 0, 0.125, 0.375));
  EXPECT_EQ(remote.advice, "more workers");
  // What is at its least already is not named.
  EXPECT_EQ(split({0, 0, 0, 8}, {"agent.epochs=1", "network.hidden=[8]"}).advice,
            "a smaller network.hidden (now [8])");
  EXPECT_THAT(split({0, 0, 0, 8}, {"network.memory=gru", "network.memory_units=9"}).advice,
              testing::HasSubstr("a smaller network.memory_units (now 9)"));
}

}  // namespace
}  // namespace troupe::test
