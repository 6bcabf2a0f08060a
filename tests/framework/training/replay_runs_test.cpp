#include "support/run_test.h"

namespace troupe::test {
namespace {

class ReplayRuns : public RunTest {
 protected:
  Finished train_dqn(const Arguments& more) {
    Arguments settings{"network.hidden=[4]", "agent.batch_size=4", "agent.warmup_steps=100",
                       "agent.rollout_steps=10", "agent.buffer_size=400"};
    settings.insert(settings.end(), more.begin(), more.end());
    return train("CartPole-v1", "dqn", settings);
  }
  Finished resume_to(int steps) {
    return troupe_command({"resume", run_, "--set", "stop.steps=" + std::to_string(steps)});
  }

  std::map<std::string, std::string> segments() const {
    std::map<std::string, std::string> files;
    for (const auto& file : std::filesystem::directory_iterator(run_ + "/checkpoints/replay"))
      files[file.path()] = read_file(file.path());
    return files;
  }
};

TEST_F(ReplayRuns, HoldTheRatioWhicheverSideIsFaster) {
  for (const char* sync : {"actors.sync=lockstep", "actors.sync=pipelined", "actors.sync=async"}) {
    for (const auto& [ratio, updates] : {std::pair("0.01", 15), {"0.3", 450}, {"3", 4500}}) {
      ASSERT_THAT(train_dqn({sync, "actors.count=4", std::string("agent.updates_per_step=") + ratio,
                             "stop.steps=1600", "metrics.every_steps=200"}),
                  Exits(0, ""));
      EXPECT_EQ(summary()["updates"], updates) << sync;
      EXPECT_EQ(summary()["dropped_rollouts"], 0);
      for (const Json& line : metrics()) {
        EXPECT_EQ(line["updates"], (line["steps"].get<int>() - 100) * updates / 1500) << sync;
      }
    }
  }
}

TEST_F(ReplayRuns, SaveOnlyWhatIsNewAndDropWhatNoCheckpointNeeds) {
  ASSERT_THAT(train_dqn({"stop.steps=200"}), Exits(0, ""));
  const auto first = segments();
  ASSERT_THAT(resume_to(300), Exits(0, ""));
  EXPECT_THAT(segments(), testing::AllOf(testing::SizeIs(2), testing::IsSupersetOf(first)));
  for (int steps = 400; steps <= 1500; steps += 100) ASSERT_THAT(resume_to(steps), Exits(0, ""));
  EXPECT_LE(segments().size(), 6U);  // 400 records and the 100 before, in parts of just over 100

  // The checkpoint before the last still has all of its records.
  const NamedTensors unbroken = checkpoint().tensors;
  write_file(run_ + "/checkpoints/last.safetensors", "damaged");
  EXPECT_THAT(resume_to(1500), Exits(0, "from step 1,400"));
  EXPECT_TRUE(checkpoint().tensors == unbroken);
}

TEST_F(ReplayRuns, WarmUpAgainIfTheBufferIsDamagedOrGone) {
  for (const bool gone : {false, true}) {
    ASSERT_THAT(train_dqn({"stop.steps=200", "agent.updates_per_step=1", "agent.prioritized=true"}),
                Exits(0, ""));
    write_file(segments().begin()->first, "damaged");
    if (gone) std::filesystem::remove_all(run_ + "/checkpoints/replay");
    EXPECT_THAT(resume_to(400), Exits(0, "goes on with the 0 steps"));
    EXPECT_NEAR(summary()["updates"].get<double>(), 200, 10);
    EXPECT_THAT(resume_to(500).err, testing::Not(testing::HasSubstr("warning")));
  }
}

TEST_F(ReplayRuns, KeepWhatFollowsADamagedSegment) {
  ASSERT_THAT(train_dqn({"stop.steps=150"}), Exits(0, ""));
  ASSERT_THAT(resume_to(300), Exits(0, ""));
  write_file(segments().begin()->first, "damaged");
  EXPECT_THAT(resume_to(400), Exits(0, "is damaged"));
  EXPECT_EQ(summary()["updates"], (400 - 100) / 4);
}

TEST_F(ReplayRuns, RefuseToGiveTheWeightsAnotherMeaning) {
  ASSERT_THAT(train_dqn({"stop.steps=10", "agent.dueling=true", "agent.distributional=true"}),
              Exits(0, ""));
  for (const std::string change : {"agent.dueling=false", "agent.max_return=100"}) {
    const std::string key = change.substr(0, change.find('='));
    EXPECT_THAT(troupe_command({"resume", run_, "--set", change}),
                Exits(2, key + " cannot change"));
    EXPECT_THAT(troupe_command({"train", run_ + "/config.json", "--out", folder_ / "next", "--from",
                                run_, "--set", change}),
                Exits(2, key + " differs"));
  }
}

TEST_F(ReplayRuns, GoOnWithAnotherSizeOrWithPriorities) {
  ASSERT_THAT(train_dqn({"stop.steps=600"}), Exits(0, ""));
  int steps = 600;
  for (const char* change : {"agent.buffer_size=150", "agent.prioritized=true",
                             "agent.buffer_size=900", "actors.count=2"}) {
    const Finished resumed = troupe_command(
        {"resume", run_, "--set", change, "--set", "stop.steps=" + std::to_string(steps += 100)});
    EXPECT_THAT(resumed, Exits(0, ""));
    EXPECT_EQ(summary()["updates"], (steps - 100) / 4) << change;
  }
}

TEST_F(ReplayRuns, RefuseWhatCannotWorkBeforeTheStart) {
  EXPECT_THAT(train("PaddleDuel-v0", "dqn", {"agent.buffer_size=2e9"}),
              Exits(2, "agent.buffer_size"));
  EXPECT_THAT(train_dqn({"actors.envs_each=200"}), Exits(2, "must be at least 800"));
  EXPECT_THAT(train_dqn({"network.memory=lstm", "agent.batch_size=20"}),
              Exits(2, "agent.sequence_steps must divide"));
  EXPECT_THAT(train("Pendulum-v1", "dqn", {}), Exits(2, "needs Discrete actions"));
  EXPECT_THAT(train("CartPole-v1", "sac", {}), Exits(2, "needs a Box"));
  EXPECT_FALSE(has(""));
}

}  // namespace
}  // namespace troupe::test
