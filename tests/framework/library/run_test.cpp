#include "troupe/run.h"

#include "support/plugin_test.h"
#include "troupe/layers.h"
#include "troupe/stored_run.h"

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

TEST_F(OwnMain, ResumesEvaluatesExportsAndActs) {
  std::vector<std::string> lines;
  request_.on_metrics = [&](const std::string& line) {
    lines.push_back(line.substr(0, line.size() - 1));
  };
  request_.settings = {"actors.sync=lockstep", "agent.rollout_steps=5", "metrics.every_steps=400",
                       "stop.steps=800"};
  EXPECT_EQ(troupe::train(request_).progress.share_done, 1);
  const RunResult result = troupe::resume(
      {.settings = {"stop.steps=1600"}, .out = run_, .on_metrics = request_.on_metrics});

  const StoredRun run(result.folder);
  EXPECT_EQ(lines.size(), 4U);
  EXPECT_EQ(run.metrics(), lines);
  EXPECT_EQ(Json::parse(run.summary())["steps"], 1600);
  EXPECT_EQ(run.evaluate(), Process({"eval", run_, "--json"}).wait().out);
  EvaluationRequest impatient;
  impatient.on_progress = [](std::int64_t) { throw std::range_error("enough"); };
  EXPECT_THROW(run.evaluate(impatient), std::range_error);
  run.export_onnx(result.folder + "/policy.onnx");
  EXPECT_TRUE(std::filesystem::exists(result.folder + "/policy.onnx"));

  const std::vector<float> observations(4 * 300, 0.1F);
  const std::vector<std::uint8_t> mask = [] {
    std::vector<std::uint8_t> each(2 * 300);
    for (std::size_t row = 0; row < 300; ++row) each[2 * row + row % 2] = 1;
    return each;
  }();
  const std::unique_ptr<TrainedPolicy> policy = run.policy();
  TrainedPolicy::Request asked{300, {std::as_bytes(std::span(observations))}, mask};
  asked.temperature = 2;
  const TrainedPolicy::Answer answer = policy->act(asked);
  for (std::size_t row = 0; row < 300; ++row) ASSERT_EQ(answer.at("action").at(row), row % 2);
  EXPECT_EQ(answer.at("probabilities"), std::vector<float>(mask.begin(), mask.end()));
  asked.rows = 301;
  EXPECT_THROW(policy->act(asked), ConfigError);
}

/// Its policy reads the first array of the observation, and its critic the second.
class PrivyAgent final : public Agent {
 public:
  explicit PrivyAgent(const AgentSetup& /*setup*/) {}
  AgentTraits traits() const override { return {}; }

  Decision act(const Situation& situation) const override {
    const auto& fields = situation.observations.fields;
    return {.action = dense_layer(fields[0].value, "policy", {.units = 1}),
            .value = reshape(dense_layer(fields[1].value, "value", {.units = 1}), {-1})};
  }
  void learn(Update& update) const override {
    update.minimize(mean(square(act({update.batch().observations}).value)));
  }
};

class Still final : public Environment {
  void reset(Random& /*random*/, Observation /*observation*/) override {}
  Outcome step(Action /*action*/, Random& /*random*/, Observation /*observation*/) override {
    return {};
  }
};

TEST_F(OwnMain, AnExportAsksOnlyForWhatTheActionNeeds) {
  request_.add = [](Registry& registry) {
    registry.add_agent<PrivyAgent>("privy", "");
    registry.add_env("Still", "", [](const Options&) {
      const Space both =
          Space::dict({{"open", Space::box({2}, {0}, {1})}, {"secret", Space::box({3}, {0}, {1})}});
      return EnvFactory::of({both, Space::box({1}, {-1}, {1})},
                            [] { return std::make_unique<Still>(); });
    });
  };
  request_.settings = {"env.id=Still", "agent.type=privy", "stop.steps=32"};
  const std::string folder = troupe::train(request_).folder;

  std::string told;
  const WeightsRequest weights{.add = request_.add,
                               .on_notice = [&](const std::string& text) { told += text; }};
  const StoredRun run(folder);
  run.export_policy(folder + "/policy", weights);
  EXPECT_THAT(told, testing::HasSubstr("an observation of size 2,"));
  run.export_onnx(folder + "/onnx", weights);
  EXPECT_THAT(read_file(folder + "/onnx"),
              testing::AllOf(testing::HasSubstr("observation.open"),
                             testing::Not(testing::HasSubstr("secret"))));
  EXPECT_THAT([&] { run.export_onnx(folder + "/onnx", weights, true); },
              testing::ThrowsMessage<ConfigError>(testing::HasSubstr("Decision::distribution")));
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
