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

}  // namespace
}  // namespace troupe::test
