#include "machine.h"

#include <gmock/gmock.h>
#include <sched.h>

#include <thread>

#include "support/rig.h"

namespace troupe::test {
namespace {

TEST(Machine, TheLimitsOfEveryEnclosingControlGroupHold) {
  using Files = std::map<std::string, std::string>;
  const auto limits_with = [](const std::string& memberships, const Files& files) {
    const TemporaryFolder root;
    std::filesystem::create_directories(root / "proc/self");
    write_file(root / "proc/self/cgroup", memberships);
    for (const auto& [name, content] : files) {
      const Path path = root / ("sys/fs/cgroup/" + name);
      std::filesystem::create_directories(path.parent_path());
      write_file(path, content);
    }
    return std::pair(usable_cores(root / ""), usable_memory_bytes(root / ""));
  };
  const auto unlimited = limits_with("", {});
  const std::pair<int, std::size_t> limited{1, 4096};
  EXPECT_EQ(limits_with("0::/\n", {{"cpu.max", "max 100000"}, {"memory.max", "max"}}), unlimited);
  EXPECT_EQ(limits_with("0::/job/step\n", {{"job/cpu.max", "50000 100000"},
                                           {"job/step/cpu.max", "max 100000"},
                                           {"job/step/memory.max", "4096"}}),
            limited);
  Files first_version{{"cpu/cpu.cfs_quota_us", "100000"},
                      {"cpu/cpu.cfs_period_us", "100000"},
                      {"memory/a/memory.limit_in_bytes", "4096"}};
  EXPECT_EQ(limits_with("4:memory:/a\n3:cpu,cpuacct:/docker/1\n", first_version), limited);
  first_version["cpu/cpu.cfs_quota_us"] = "-1";
  EXPECT_EQ(limits_with("3:cpu,cpuacct:/\n", first_version), unlimited);
}

TEST(Machine, TheDefaultsOfThreadsAndActorsKeepToTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    Rig rig;
    rig.configure("CartPole-v1", "a3c");
    EXPECT_EQ(rig.experiment->threads, 1);
    EXPECT_EQ(rig.experiment->actors.count, 1);
    EXPECT_EQ(rig.experiment->actors.envs_each, 16);
  }).join();
}

TEST(TimeSplit, IsWhatAnActorWouldSee) {
  Rig rig;
  const auto split = [&](const TimeSpent& spent, const Settings& settings,
                         double remote_actors = 0) {
    rig.configure("CartPole-v1", "ppo", settings);
    TimeSplit result = TimeSplit::of(spent, 8, *rig.experiment, true, remote_actors);
    result.advise(*rig.experiment, true);
    return result;
  };
  // Two actors at once play for 2 s and act for 1 s each; the learner then takes 4 s.
  const TimeSplit in_turn = split({4, 2, 0, 4}, {"threads=2"});
  EXPECT_THAT(in_turn.shares, testing::ElementsAre(0.25, 0.125, 0.5, 0.125));
  EXPECT_THAT(in_turn.advice, testing::HasSubstr("actors.sync=pipelined"));
  // On one thread they take turns.
  EXPECT_THAT(split({4, 2, 0, 1}, {"threads=1"}).shares,
              testing::ElementsAre(0.5, 0.25, 0.125, 0.125));
  // A learner that works beside busy actors holds nobody up.
  const TimeSplit beside = split({14, 2, 0, 4}, {"threads=4", "actors.sync=async"});
  EXPECT_THAT(beside.shares, testing::ElementsAre(0.875, 0.125, 0, 0));
  EXPECT_THAT(beside.advice, testing::HasSubstr("actors.count"));
  // Four remote actors play for 4 s each.
  const TimeSplit remote = split({16, 0, 0, 1}, {"actors.count=0"}, 4);
  EXPECT_THAT(remote.shares, testing::ElementsAre(0.5, 0, 0.125, 0.375));
  EXPECT_EQ(remote.advice, "more workers");
  // What is at its least already is not named.
  EXPECT_EQ(split({0, 0, 0, 8}, {"agent.epochs=1", "network.hidden=[8]"}).advice,
            "a smaller network.hidden (now [8])");
}

}  // namespace
}  // namespace troupe::test
