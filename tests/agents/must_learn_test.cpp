// Short runs that must learn. They are in lockstep, so they repeat, and stop at their threshold.
#include "support/rig.h"
#include "support/run_test.h"

namespace troupe::test {
namespace {

class MustLearn : public RunTest {
 protected:
  void expect_to_reach(const std::string& env, const std::string& agent, double mean_return,
                       Arguments settings) {
    settings.insert(settings.begin(), {"actors.sync=lockstep", "stop.steps=400000",
                                       "stop.mean_return=" + std::to_string(mean_return)});
    ASSERT_THAT(train(env, agent, settings), Exits(0, ""));
    EXPECT_EQ(summary()["stop_reason"], "mean_return")
        << agent << " on " << env << ": " << summary();
  }
  double evaluated(const std::string& key) {
    return json_of(troupe_command({"eval", run_, "--json", "--episodes", "400"}))[key]
        .get<double>();
  }

  static constexpr std::array kAgents{"a3c", "impala", "ppo"};
};

// Random play scores 22.
TEST_F(MustLearn, EveryAgentBalancesThePole) {
  for (const char* agent : kAgents)
    expect_to_reach("CartPole-v1", agent, 150,
                    {"network.hidden=[32]", "optimizer.learning_rate=0.003"});
  expect_to_reach(
      "CartPole-v1", "a3c", 150,
      {"network.hidden=[32]", "optimizer.learning_rate=0.003", "actors.send=gradients"});
}

TEST_F(MustLearn, EveryValueAgentBalancesThePole) {
  for (const char* agent : {"one_step_q", "one_step_sarsa", "n_step_q"}) {
    expect_to_reach("CartPole-v1", agent, 100,
                    {"network.hidden=[32]", "optimizer.learning_rate=0.003",
                     "agent.exploration_steps=20000", "agent.target_steps=500"});
  }
  const Arguments small{"network.hidden=[32, 32]", "optimizer.learning_rate=0.003",
                        "agent.batch_size=32", "agent.updates_per_step=0.1",
                        "agent.target_steps=200"};
  expect_to_reach("CartPole-v1", "dqn", 100, small);
  Arguments rainbow = kRainbow;
  rainbow.insert(rainbow.end(), small.begin(), small.end());
  rainbow.insert(rainbow.end(), {"agent.atoms=11", "agent.min_return=0", "agent.max_return=100"});
  expect_to_reach("CartPole-v1", "dqn", 100, rainbow);
}

// Standing still scores 50 x -0.5 on average.
TEST_F(MustLearn, EveryContinuousOffPolicyAgentWalksHome) {
  for (const std::string agent : {"ddpg", "td3", "sac", "d4pg"}) {
    Arguments settings{"network.hidden=[16]",           "agent.gamma=0.9",
                       "agent.batch_size=32",           "agent.rollout_steps=5",
                       "agent.updates_per_step=0.2",    "agent.target_rate=0.05",
                       "optimizer.learning_rate=0.003", "stop.steps=60000"};
    if (agent == "d4pg")
      settings.insert(settings.end(),
                      {"agent.atoms=21", "agent.min_return=-10", "agent.max_return=0"});
    expect_to_reach("my_env", agent, -6, settings);
  }
}

TEST_F(MustLearn, ImpalaLearnsWithALagOfEight) {
  expect_to_reach("CartPole-v1", "impala", 150,
                  {"network.hidden=[32]", "optimizer.learning_rate=0.003", "actors.sync=async",
                   "actors.min_lag=8", "threads=1"});
  EXPECT_GE(metrics().back()["mean_lag"], 8);
}

TEST_F(MustLearn, TheCorridorIsSolvedWithMemoryAndNotWithout) {
  Arguments settings{"env.options.length=4",
                     "network.hidden=[8]",
                     "network.shared=true",
                     "optimizer.type=adam",
                     "optimizer.learning_rate=0.005",
                     "agent.rollout_steps=10",
                     "stop.steps=60000"};
  ASSERT_THAT(train("CueCorridor-v0", "ppo", settings), Exits(0, ""));
  EXPECT_NEAR(evaluated("env/success"), 0.5, 0.1);  // four standard errors of 400 coin tosses
  settings.insert(settings.end(), {"network.memory=lstm", "network.memory_units=16"});
  for (const char* agent : kAgents) {
    expect_to_reach("CueCorridor-v0", agent, 0.9, settings);
    EXPECT_EQ(evaluated("env/success"), 1) << agent;
  }
}

// The environment throws at a forbidden action. Random play scores 1 + 1/2 + 1/3 + 1/4.
TEST_F(MustLearn, MasksHoldInTrainingAndEvaluation) {
  for (const char* agent : kAgents) {
    expect_to_reach("PickOrder-v0", agent, 3.3,
                    {"env.options.items=4", "network.hidden=[16]", "optimizer.type=adam",
                     "optimizer.learning_rate=0.005"});
    EXPECT_GT(evaluated("mean_return"), 3.3);
  }
}

// More than 4.5 of 5 needs all five fields.
TEST_F(MustLearn, EveryKindOfObservationAndActionIsUsed) {
  for (const std::string actions : {"multi_discrete", "multi_binary", "box"}) {
    expect_to_reach("Mixed", "ppo", 4.8,
                    {"env.options.actions=" + actions, "network.hidden=[32]",
                     "agent.rollout_steps=16", "optimizer.learning_rate=0.003"});
  }
}

}  // namespace
}  // namespace troupe::test
