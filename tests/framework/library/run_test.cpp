#include "troupe/run.h"

#include "support/plugin_test.h"

namespace troupe::test {
namespace {

class OwnMain : public PluginTest {
 protected:
  RunRequest request_{
      .config =
          R"({"env": {"id": "CartPole-v1"}, "agent": {"type": "a3c"}, "stop": {"steps": 1e9}})",
      .out = run_};
};

TEST_F(OwnMain, TheManualsProgramLearnsAndIsTheCommandToo) {
  ASSERT_THAT(Process({run_}, "", "test-plugins/own_main").wait(), Exits(0, ""));
  EXPECT_EQ(summary()["stop_reason"], "signal");
  const Finished score = Process({"eval", run_, "--json"}, "", "test-plugins/own_main").wait();
  EXPECT_EQ(json_of(score)["mean_return"], 1);
}

TEST_F(OwnMain, TrainsAndResumesWithinOneProcess) {
  RunProgress last;
  request_.on_progress = [&](const RunProgress& now) { last = now; };
  request_.settings = {"actors.sync=lockstep", "agent.rollout_steps=5", "stop.steps=800"};
  EXPECT_EQ(troupe::train(request_).stop_reason, "steps");
  EXPECT_EQ(last.steps, 800);
  EXPECT_THROW(troupe::train(request_), ConfigError);
  request_.resume_if_exists = true;
  request_.settings.emplace_back("stop.steps=1600");
  EXPECT_EQ(troupe::train(request_).progress.updates, 20);
}

TEST_F(OwnMain, TheWaitForASimulatorCanBeStopped) {
  request_.settings = {"env.id=external:127.0.0.1:0"};
  request_.should_stop = [polls = 0]() mutable { return ++polls > 2; };
  EXPECT_THAT([&] { troupe::train(request_); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("before a simulator connected")));
}

TEST_F(OwnMain, ACallbacksExceptionSavesTheRunAndReachesTheCaller) {
  request_.on_progress = [](const RunProgress& now) {
    if (now.steps > 0) throw std::range_error("enough");
  };
  EXPECT_THROW(troupe::train(request_), std::range_error);
  EXPECT_GT(checkpoint().steps, 0);
}

}  // namespace
}  // namespace troupe::test
