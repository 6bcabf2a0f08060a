#include <fmt/core.h>

#include "support/run_test.h"
#include "troupe/version.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;
using Commands = RunTest;

TEST_F(Commands, HelpAndVersionGoToStandardOutputAndMistakesExitWithTwo) {
  EXPECT_EQ(fmt::format("{}.{}.{}", TROUPE_VERSION_NUMBER / 1000000,
                        TROUPE_VERSION_NUMBER / 1000 % 1000, TROUPE_VERSION_NUMBER % 1000),
            TROUPE_VERSION);
  EXPECT_THAT(Process({"--version"}, "", "bin/troupe").wait().out,
              testing::StartsWith("troupe 0."));
  EXPECT_THAT(troupe_command({"train", "--help"}).out, HasSubstr("--resume-if-exists"));
  EXPECT_THAT(troupe_command({}), Exits(2, "Usage"));
  EXPECT_THAT(troupe_command({"trian"}), Exits(2, "did you mean \"train\""));
  EXPECT_THAT(troupe_command({"train"}), Exits(2, "config is required"));
  EXPECT_THAT(troupe_command({"train", "absent.json"}), Exits(2, "absent.json: cannot be read"));
  EXPECT_THAT(troupe_command({"eval", run_}), Exits(2, "no run folder"));
  EXPECT_THAT(troupe_command({"list", "agnets"}), Exits(2, "did you mean \"agents\""));
}

TEST_F(Commands, AWrongFlagOrValueIsNamed) {
  EXPECT_THAT(troupe_command({"eval", run_, "--episode", "3"}),
              Exits(2, "did you mean \"--episodes\""));
  EXPECT_THAT(troupe_command({"plot", run_, "--ouy=a.svg"}), Exits(2, "did you mean \"--out\""));
  for (const char* count : {"0", "1.5", "0x10", "ten", "99999999999999999999"}) {
    EXPECT_THAT(troupe_command({"eval", run_, "--episodes", count}),
                Exits(2, "--episodes: must be a whole number from 1 to 10,000,000"));
  }
  EXPECT_THAT(troupe_command({"join", "--wait", "nan"}), Exits(2, "number of seconds"));
  EXPECT_THAT(troupe_command({"eval", "--help"}).out, HasSubstr("--episodes N "));
}

TEST_F(Commands, ALeadingZeroDoesNotMakeANumberOctal) {
  ASSERT_THAT(train("CartPole-v1", "a3c", {"stop.steps=128"}), Exits(0, ""));
  EXPECT_EQ(json_of(troupe_command({"eval", run_, "--json", "--episodes", "010"}))["episodes"], 10);
}

TEST_F(Commands, AWrongConfigOrDeviceLeavesNoFolder) {
  EXPECT_THAT(train("CartPole-v1", "a3c", {"agent.gama=1"}), Exits(2, "did you mean \"gamma\""));
  EXPECT_THAT(train("CartPole-v1", "a3c", {"device=cuda:999"}), Exits(2, "CUDA"));
  for (const char* device :
       {"device=gpu", "device=cuda:", "device=cuda:-1", "actors.device=auto"}) {
    EXPECT_THAT(train("CartPole-v1", "a3c", {device}), Exits(2, "cpu, cuda or cuda:N"));
  }
  EXPECT_THAT(train("\\u001b[2J", "a3c", {}), Exits(2, "\\u001b[2J"));
  EXPECT_FALSE(has(""));
}

TEST_F(Commands, TrainWritesTheRunFolderAndNeverOverwritesOne) {
  const Finished finished =
      train("CartPole-v1", "a3c",
            {"stop.steps=2560", "metrics.every_steps=1000", "actors.sync=lockstep"});
  ASSERT_THAT(finished, Exits(0, "steps 2,560 | return "));
  EXPECT_EQ(finished.out, run_ + "\n");
  EXPECT_EQ(finished.err.find('\r'), std::string::npos) << "a log gets plain lines";
  EXPECT_EQ(summary()["steps"], 2560);
  EXPECT_EQ(summary()["updates"], 20);
  EXPECT_EQ(summary()["parameters"], 9155);
  EXPECT_EQ(summary()["stop_reason"], "steps");
  EXPECT_EQ(summary()["device"], "cpu");
  ASSERT_EQ(metrics().size(), 3U);
  EXPECT_EQ(metrics()[0]["steps"], 1024);
  EXPECT_EQ(metrics()[2]["mean_return"], summary()["mean_return"]);
  EXPECT_TRUE(checkpoint().tensors.contains("policy/dense0/weights/rms"));
  EXPECT_TRUE(checkpoint().tensors.contains("policy/dense0/weights/momentum"));

  const std::string before = read_file(run_ + "/summary.json");
  EXPECT_THAT(troupe_command({"train", run_ + "/config.json", "--out", run_}),
              Exits(2, "already holds a run"));
  EXPECT_THAT(troupe_command({"train", run_ + "/config.json", "--out", folder_ / ""}),
              Exits(2, "is not empty"));
  EXPECT_EQ(read_file(run_ + "/summary.json"), before);

  const NamedTensors first = checkpoint().tensors;
  const std::string config = std::exchange(run_, folder_ / "again") + "/config.json";
  ASSERT_THAT(troupe_command({"train", config, "--out", run_, "--set", "threads=1"}), Exits(0, ""));
  EXPECT_TRUE(checkpoint().tensors == first) << "config.json repeats the run";
}

TEST_F(Commands, FromStartsWithAnotherRunsWeightsAndStatistics) {
  ASSERT_THAT(train("Pendulum-v1", "a3c", {"stop.steps=500"}), Exits(0, ""));
  const NamedTensors source = checkpoint().tensors;
  const std::string from = std::exchange(run_, folder_ / "heir");
  const auto start = [&](const std::string& setting) {
    Arguments arguments = train_arguments(run_, "Pendulum-v1", "ppo", {"stop.steps=1", setting});
    arguments.insert(arguments.end(), {"--from", from});
    return troupe_command(arguments);
  };
  EXPECT_THAT(start("network.activation=relu"), Exits(2, "network.activation differs"));
  EXPECT_THAT(start("normalize.observations=false"), Exits(2, "normalize.observations differs"));
  ASSERT_THAT(start("agent.rollout_steps=4"), Exits(0, ""));
  for (const char* name : {"policy/dense1/weights", "normalize/observation/deviation"}) {
    EXPECT_TRUE(checkpoint("previous").tensors.at(name) == source.at(name)) << name;
  }

  // Other observations have a first layer and statistics of their own.
  run_ = folder_ / "climber";
  ASSERT_THAT(start("env.id=MountainCarContinuous-v0"),
              Exits(0, "start anew: policy/dense0/weights, value/dense0/weights"));
  const NamedTensors first = checkpoint("previous").tensors;
  EXPECT_TRUE(first.at("policy/dense1/weights") == source.at("policy/dense1/weights"));
  EXPECT_THAT(first.at("state/moments/observation").values(), testing::Each(0));
}

TEST_F(Commands, EvalIsRepeatableAndTakesItsFlags) {
  ASSERT_THAT(train("CartPole-v1", "a3c", {"stop.steps=1"}), Exits(0, ""));
  const Arguments sampled{"eval", run_, "--json", "--episodes", "7", "--sample"};
  const Json result = json_of(troupe_command(sampled));
  EXPECT_EQ(result["episodes"], 7);
  EXPECT_EQ(result["mean_return"], result["mean_length"]);
  EXPECT_GT(result["std_return"], 0);
  EXPECT_EQ(json_of(troupe_command(sampled)), result);
  EXPECT_NE(json_of(troupe_command(
                {"eval", run_, "--json", "--episodes", "7", "--sample", "--seed", "9"})),
            result);
  EXPECT_THAT(troupe_command({"eval", run_, "--env", "Acrobot-v1"}),
              Exits(2, "Box(f32[6]) and the actions Discrete(3), but"));
  EXPECT_THAT(troupe_command({"eval", run_, "--weights", "bset"}),
              Exits(2, "did you mean \"best\""));

  Json edited = Json::parse(read_file(run_ + "/config.json"));
  edited["network"]["activation"] = "relu";
  write_file(run_ + "/config.json", edited.dump());
  EXPECT_THAT(troupe_command({"eval", run_}), Exits(2, "network.activation differs"));
}

TEST_F(Commands, PredictAnswersEveryLineAndHonoursMasks) {
  ASSERT_THAT(train("CartPole-v1", "a3c", {"stop.steps=1"}), Exits(0, ""));
  const Finished finished =
      troupe_command({"predict", run_},
                     "\xef\xbb\xbf{\"observation\": [0, 0, 0.1, 0], \"action_mask\": [1, 0]}\r\n\n"
                     R"({"observation": [0, 0, 0.1, 0], "action_mask": [false, true]}
                                              {"observation": [0, 0]}
                                              {"observation": [0, 0, 0, 0], "action_mask": [0, 0]}
                                              not JSON)");
  EXPECT_THAT(finished, Exits(2, "line 4: observation must be numbers in the shape [4]"));
  EXPECT_THAT(lines_of(finished.out),
              testing::ElementsAre(HasSubstr(R"({"action": 0, "value": )"),
                                   HasSubstr(R"({"action": 1, )"), HasSubstr(R"({"error": )"),
                                   HasSubstr("allows no action"), HasSubstr("not valid JSON")));
}

TEST_F(Commands, PredictTakesDictAndTupleObservations) {
  ASSERT_THAT(train("Mixed", "a3c", {"stop.steps=1"}), Exits(0, ""));
  Json request = Json::parse(R"({"observation": {"codes": [-1, [2, 6], [0, 1]], "level": [[0, 1]]},
                                 "action_mask": [0, 1, 1, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0]})");
  EXPECT_THAT(troupe_command({"predict", run_}, request.dump()),
              Exits(2, "the observation lacks image"));
  EXPECT_THAT(troupe_command({"predict", run_}, R"({"observation": {"picture": 1}})"),
              Exits(2, "matches Dict(image: Box(u8[2, 6, 6])"));
  request["observation"]["image"] = std::vector<int>(72, 9);
  EXPECT_EQ(json_of(troupe_command({"predict", run_}, request.dump()))["action"].dump(),
            "[1,0,-1,1,-2]");
}

TEST_F(Commands, CheckTriesTheEnvironment) {
  train_arguments(run_, "Faulty", "a3c", {});
  EXPECT_THAT(troupe_command({"check", run_ + ".json"}).out, HasSubstr("is valid"));
  EXPECT_THAT(troupe_command({"check", run_ + ".json", "--set", "env.options.fault=nan_reward"}),
              Exits(1, "not finite"));
}

TEST_F(Commands, ListShowsEachOptionsDefaultRangeAndHelp) {
  const Json agents = json_of(troupe_command({"list", "agents", "--json"}));
  EXPECT_EQ(agents[0]["name"], "a3c");
  EXPECT_THAT(
      agents[0]["options"].dump(),
      HasSubstr(
          R"({"name":"agent.gamma","default":0.99,"range":"a number from 0 to 1","help":"the discount"})"));
  EXPECT_THAT(
      troupe_command({"list", "envs"}).out,
      testing::AllOf(
          HasSubstr("env.options.g = 10"),
          HasSubstr(
              "first; second\n  observation   Box(u8[3, 3, 2])\n  action        Discrete(9)")));
  EXPECT_THAT(
      json_of(troupe_command({"list", "envs", "--json"})).dump(),
      HasSubstr(R"j("action":"Discrete(2)","action_masks":false,"time_limit":500,"metrics":[])j"));
  EXPECT_THAT(troupe_command({"list", "ops"}).out, HasSubstr("(x: T, weights: T, bias: T) -> T"));
  EXPECT_THAT(troupe_command({"list", "options"}).out, HasSubstr("checkpoint.every_seconds = 60"));
  EXPECT_EQ(json_of(troupe_command({"list", "devices", "--json"}))[0]["name"], "cpu");
}

}  // namespace
}  // namespace troupe::test
