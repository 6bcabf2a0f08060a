// Native environment processes and simulators. tests/python/ has the tests of Gymnasium's.
#include <regex>

#include "support/plugin_test.h"

namespace troupe::test {
namespace {

class Isolated : public PluginTest {
 protected:
  Finished train_fragile(Arguments settings) {
    settings.insert(settings.begin(), {"env.isolated=true", "actors.sync=lockstep",
                                       "network.hidden=[4]", "agent.rollout_steps=5"});
    return shipped(with_plugin("fragile", "Fragile", "a3c", settings));
  }
};

// Guessing scores 5.
TEST_F(Isolated, ObservationsRewardsAndMetricsCrossOverAndRunsRepeat) {
  const Arguments settings{"optimizer.type=adam", "optimizer.learning_rate=0.01",
                           "stop.steps=8000"};
  ASSERT_THAT(train_fragile(settings), Exits(0, ""));
  const NamedTensors first = checkpoint().tensors;
  const Json score = json_of(shipped({"eval", run_, "--json"}));
  EXPECT_EQ(score["mean_return"], 10);
  EXPECT_EQ(score["env/right"], 1);
  ASSERT_THAT(train_fragile(settings), Exits(0, ""));
  EXPECT_TRUE(checkpoint().tensors == first);
}

TEST_F(Isolated, EveryWayOfDyingIsSurvivedWithinTheBudget) {
  for (const auto& [fault, message] :
       {std::pair("abort", "the environment process was killed by signal 6"),
        std::pair("exit", "the environment process exited with status 7"),
        std::pair("hang", "the environment process has not answered for 2 s"),
        std::pair("throw", "environment 0 (Fragile) at its step 12 failed: boom")}) {
    Arguments settings{"env.options.fault=" + std::string(fault),
                       "env.options.life=12",
                       "env.step_timeout_seconds=2",
                       "actors.count=1",
                       "env.max_restarts=1",
                       "stop.steps=160"};
    const Finished survived = train_fragile(settings);
    EXPECT_THAT(survived, Exits(0, message));
    EXPECT_THAT(survived, Exits(0, "last words"));
    EXPECT_EQ(survived.out, run_ + "\n");
    EXPECT_EQ(summary()["restarts"], 1);

    settings.emplace_back("env.max_restarts=0");
    EXPECT_THAT(train_fragile(settings), Exits(1, message));
    EXPECT_EQ(checkpoint().steps, 80);
  }
}

using External = PluginTest;

// Left alone, the ball is off the table within 30 steps.
TEST_F(External, TheManualsSimulatorIsTrainedAndAnotherTakesItsPlace) {
  Process troupe(train_arguments(run_, "external:127.0.0.1:0", "ppo",
                                 {"stop.mean_return=60", "stop.steps=300000", "network.hidden=[16]",
                                  "optimizer.learning_rate=0.003", "metrics.every_steps=100"}),
                 "", "bin/troupe");
  std::smatch port;
  std::string notices;
  ASSERT_TRUE(eventually([&] {
    notices = troupe.errors_so_far();
    return std::regex_search(notices, port, std::regex("on 127.0.0.1:([0-9]+)\n"));
  }));
  {
    const Process killed({"127.0.0.1", port[1]}, "", "test-plugins/simulator");
    ASSERT_TRUE(makes_progress());
  }
  EXPECT_THAT(Process({"127.0.0.1", port[1]}, "", "test-plugins/simulator").wait(), Exits(0, ""));
  EXPECT_THAT(troupe.wait(), Exits(0, "the simulator closed its connection; restarting"));
  EXPECT_EQ(summary()["stop_reason"], "mean_return");
}

}  // namespace
}  // namespace troupe::test
