// The real command, with its actors and threads.
#include <csignal>

#include "gpu_test.h"

namespace troupe::test {
namespace {

using GpuTraining = GpuTest;

// Random play averages 22.
TEST_F(GpuTraining, LearnsToBalanceThePoleForAWhile) {
  EXPECT_THAT(train("CartPole-v1", "a3c",
                    {"device=cuda", "network.hidden=[32]", "optimizer.type=adam",
                     "optimizer.learning_rate=0.01", "actors.sync=pipelined",
                     "agent.rollout_steps=16", "stop.steps=150000", "stop.mean_return=100"}),
              Exits(0, "on cuda:0"));
  EXPECT_EQ(summary()["stop_reason"], "mean_return");
  EXPECT_EQ(summary()["device"], "cuda:0");
}

TEST_F(GpuTraining, ResumesExactlyAndOnAnotherDevice) {
  const auto train_until = [&](const char* steps) {
    return train("PaddleDuelSmall-v0", "ppo",
                 {"device=cuda", "actors.device=cuda", "actors.sync=pipelined",
                  "actors.envs_each=4", "env.frame_stack=4", "agent.rollout_steps=9",
                  "agent.epochs=1", "agent.minibatch_size=40", "network.hidden=[8]", steps});
  };
  const auto resume = [&](const char* device, const char* steps) {
    return troupe_command({"resume", run_, "--device", device, "--set", steps});
  };
  ASSERT_THAT(train_until("stop.steps=288"), Exits(0, ""));
  const NamedTensors unbroken = checkpoint().tensors;
  ASSERT_THAT(train_until("stop.steps=144"), Exits(0, ""));
  EXPECT_THAT(resume("cuda", "stop.steps=288"), Exits(0, "on cuda:0"));
  EXPECT_TRUE(checkpoint().tensors == unbroken);

  EXPECT_THAT(resume("cpu", "stop.steps=360"), Exits(0, "on cpu"));
  EXPECT_THAT(resume("cuda", "stop.steps=432"), Exits(0, "on cuda:0"));
  EXPECT_EQ(checkpoint().steps, 432);
}

TEST_F(GpuTraining, EndsInOrderOnASignal) {
  Process process(train_arguments(
      run_, "CartPole-v1", "impala",
      {"device=cuda", "network.hidden=[8]", "metrics.every_steps=100", "stop.steps=1e9"}));
  ASSERT_TRUE(makes_progress());
  process.signal(SIGINT);
  EXPECT_THAT(process.wait(), Exits(130, "interrupted and saved"));
  EXPECT_EQ(checkpoint().steps, summary()["steps"]);
}

}  // namespace
}  // namespace troupe::test
