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

TEST_F(GpuTraining, AResidentRunResumesExactlyAndOnAnotherDevice) {
  const auto train_until = [&](const char* steps) {
    return train("Pendulum-v1", "ppo",
                 {"device=cuda", "actors.resident=true", "env.time_limit=7",
                  "agent.rollout_steps=5", "agent.epochs=2", "network.hidden=[8]", steps});
  };
  ASSERT_THAT(train_until("stop.steps=320"), Exits(0, "16 resident environments"));
  const NamedTensors unbroken = checkpoint().tensors;
  for (const std::string device : {"cuda", "cpu"}) {
    ASSERT_THAT(train_until("stop.steps=160"), Exits(0, ""));
    EXPECT_THAT(troupe_command({"resume", run_, "--device", device, "--set", "stop.steps=320"}),
                Exits(0, "on " + device));
    EXPECT_TRUE(device == "cpu" || checkpoint().tensors == unbroken);
    EXPECT_LT(error_between(checkpoint().tensors, unbroken), 1e-4) << device;
  }
}

TEST_F(GpuTraining, TwoLearnersGiveTheUpdateOfOne) {
  const bool emulated = find_gpus().usable[0].description.find("emulator") != std::string::npos;
  if (!emulated && find_gpus().usable.size() < 2)
    GTEST_SKIP() << "NCCL needs a GPU for each learner";
  if (!std::filesystem::exists("/usr/bin/mpirun")) GTEST_SKIP() << "there is no /usr/bin/mpirun";
  for (const auto& [agent, own] :
       {std::pair("ppo", "actors.resident=true"), {"dqn", "agent.prioritized=true"}}) {
    Arguments settings{"device=cuda",
                       "actors.envs_each=4",
                       "agent.rollout_steps=8",
                       "network.hidden=[8]",
                       "optimizer.type=sgd",
                       "optimizer.learning_rate=0.05",
                       "stop.steps=256",
                       own,
                       agent == std::string("dqn") ? "agent.warmup_steps=64" : "agent.epochs=2",
                       "actors.sync=lockstep",
                       "actors.count=2"};
    ASSERT_THAT(train("CartPole-v1", agent, settings), Exits(0, ""));
    const NamedTensors expected = checkpoint().tensors;
    std::filesystem::remove_all(run_);
    settings.back() = "actors.count=1";
    // Open MPI itself leaks.
    Arguments command{"--allow-run-as-root",
                      "--oversubscribe",
                      "-x",
                      "ASAN_OPTIONS=detect_leaks=0",
                      "-n",
                      "2",
                      built("bin/troupe_with_test_envs")};
    std::ranges::copy(train_arguments(run_, "CartPole-v1", agent, settings),
                      std::back_inserter(command));
    command.insert(command.end(), {"--learners", "2"});
    ASSERT_THAT(Process(command, "", "/usr/bin/mpirun").wait(), Exits(0, "each of the 2 learners"));
    EXPECT_LT(error_between(checkpoint().tensors, expected), 1e-5) << agent;
  }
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
