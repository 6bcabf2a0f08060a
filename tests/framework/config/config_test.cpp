#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "memory_estimate.h"
#include "support/graphs.h"
#include "support/process.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class ConfigTest : public testing::Test {
 protected:
  ExperimentPtr read(const std::string& bytes) {
    write_file(file_, bytes);
    return read_experiment(Config::load(file_), rig_.catalog);
  }

  /// The message of the `ConfigError` for the least config with more keys, which names the file.
  std::string refusal(const std::string& more) { return refusal_of(kStart + more + "}"); }
  std::string refusal_of(const std::string& bytes) {
    try {
      require_memory(*read(bytes));
    } catch (const ConfigError& error) {
      EXPECT_THAT(error.what(), HasSubstr(file_));
      return error.what();
    }
    return "it was accepted";
  }

  static inline const std::string kStart =
      R"({"env": {"id": "CartPole-v1"}, "agent": {"type": "a3c"}, "stop": {"steps": 1000}, )";
  Rig rig_;
  TemporaryFolder folder_;
  std::string file_ = folder_ / "mon expérience.json";
};

std::string widened(const std::string& ascii, int width, bool little_endian) {
  std::string bytes;
  for (const char c : ascii) {
    const std::string zeros(width - 1, '\0');
    bytes += little_endian ? c + zeros : zeros + c;
  }
  return bytes;
}

TEST_F(ConfigTest, ExtendsMergesObjectsAndReplacesTheRest) {
  make_folders(folder_ / "bases");
  write_file(folder_ / "bases/root.json",
             kStart + R"("seed": 5, "network": {"hidden": [1, 2, 3], "activation": "relu"}})");
  write_file(folder_ / "bases/first.json",
             R"({"extends": "root.json", "agent": {"gamma": 0.5, "rollout_steps": 7}})");
  write_file(folder_ / "bases/second.json", R"({"Agent": {"Gamma": 0.6}, "stop": {"seconds": 9}})");
  EXPECT_EQ(
      read(R"({"$schema": "x", "extends": ["bases/first.json", "bases/second.json"], "seed": null,
                     "network": {"hidden": [4]}, "stop": {"steps": null}})")
          ->resolved,
      read(
          R"({"env": {"id": "CartPole-v1"}, "agent": {"type": "a3c", "gamma": 0.6, "rollout_steps": 7},
                     "network": {"hidden": [4], "activation": "relu"}, "stop": {"seconds": 9}})")
          ->resolved);
}

TEST_F(ConfigTest, WhatIsExtendedKeepsItsOwnFolderAndTakesTheBlame) {
  make_folders(folder_ / "bases");
  const auto error_with = [&](const std::string& base) {
    write_file(folder_ / "bases/base.json", base);
    return error_of([&] { read(R"({"extends": "bases/base.json"})"); });
  };
  EXPECT_THAT(error_with(kStart + R"("seed": -1})"), HasSubstr("bases/base.json: seed must be"));
  EXPECT_THAT(error_with(kStart + R"("plugins": "lib.so"})"), HasSubstr(folder_ / "bases/lib.so"));
  EXPECT_THAT(error_with(R"({"extends": "base.json"})"), HasSubstr("goes in a circle"));
  EXPECT_THAT(error_with(R"({"extends": "absent.json"})"), HasSubstr("bases/absent.json"));
  EXPECT_THAT(refusal(R"("extends": 3)"), HasSubstr("extends must be a path"));
}

TEST_F(ConfigTest, ReadsFilesAsPeopleSaveThem) {
  const std::string plain =
      R"({"env": {"id": "CartPole-v1"}, "agent": {"type": "a3c", "gamma": 0.9},
          "normalize": {"rewards": true}, "network": {"hidden": [8, 8]}, "stop": {"steps": 1000000}})";
  const std::string casual =
      "// a comment with a \" and a ,]\r\n"
      R"({"Env": {"ID": "cartpole-V1",}, "agent": {"type": " A3C", /* , } */ "gamma": "0.9"},)"
      "\r"
      R"("normalize": {"rewards": "True"}, "network": {"hidden": ["8", 8.0, ]},)"
      R"("stop": {"steps": 1e6, "seconds": null}, // trailing)"
      "\r\n}\r\n";
  const std::string expected = read(plain)->resolved;
  EXPECT_THAT(expected, AllOf(HasSubstr("\"gamma\": 0.9,"), HasSubstr("\"steps\": 1000000,")));
  for (const std::string& bytes :
       {casual, "\xef\xbb\xbf" + plain, "\xff\xfe" + widened(casual, 2, true),
        "\xfe\xff" + widened(plain, 2, false), widened(plain, 2, true), widened(plain, 4, false),
        "// caf\xe9 in Windows-1252\n" + plain}) {
    EXPECT_EQ(read(bytes)->resolved, expected);
  }
}

TEST_F(ConfigTest, RefusesInvalidTextWithItsLineAndGarblesNone) {
  const std::string start = kStart + "\r\n\"plugins\":\n\"";
  for (const std::string& bad : {std::string("caf\xe9"), std::string("\xc3(")}) {
    EXPECT_THAT(refusal_of(start + bad + "\"}"), HasSubstr("line 3 is not valid text"));
  }
  EXPECT_THAT(refusal_of(kStart + "\"seed\": 1}\n" + std::string("\0 more", 6)),
              HasSubstr("line 2 is not valid text"));
  // A bad byte in a comment is skipped with it, and the path stays what it was.
  EXPECT_THAT(refusal_of("// caf\xe9\n" + start + "caf\xc3\xa9\"}"), HasSubstr("caf\xc3\xa9: "));
  EXPECT_THAT(refusal_of("\xff\xfe" + widened(start + "caf\xe9\"}", 2, true)),
              HasSubstr("caf\xc3\xa9: "));
}

TEST(Json, KeepsNumbersExactly) {
  EXPECT_EQ(parse_json("[0.1, 1e3, -0.0, 9007199254740993, 18446744073709551615, 5e-324]").dump(),
            "[0.1,1000.0,-0.0,9007199254740993,18446744073709551615,5e-324]");
  for (const char* text : {"1e999", "1e-99999999999", "[,]", "01", R"("\udc00")"})
    EXPECT_THROW(parse_json(text), ConfigError) << text;
}

TEST_F(ConfigTest, NamesTheKeyAndTheNearestName) {
  EXPECT_THAT(refusal(R"("actors": {"cuont": 2})"),
              HasSubstr("actors.cuont is not an option; did you mean \"count\""));
  EXPECT_THAT(refusal(R"("gamma": 0.9)"), HasSubstr("did you mean \"agent.gamma\""));
  EXPECT_THAT(refusal(R"("optimizer": {"type": "rmsporp"})"),
              HasSubstr("did you mean \"rmsprop\""));
  EXPECT_THAT(refusal_of(R"({"env": {"id": "CartPole"}})"),
              HasSubstr("did you mean \"CartPole-v1\""));
  EXPECT_THAT(refusal_of(R"({"env": {"id": "CartPole-v1"}, "agnet": {"type": "a3c"}})"),
              HasSubstr("agnet is not an option; did you mean \"agent\""));
  EXPECT_THAT(refusal_of(R"({"env": {"id": "CartPole-v1"}})"), HasSubstr("agent.type is required"));
  EXPECT_THAT(refusal_of(R"({"env": {"id": "CartPole-v1"}, "agent": {"type": "a3c"}})"),
              HasSubstr("stop needs at least one"));
}

TEST_F(ConfigTest, ExplainsCommonSlips) {
  EXPECT_THAT(refusal(R"("optimizer": {"lr": 1})"), HasSubstr("did you mean \"learning_rate\""));
  EXPECT_THAT(refusal_of(R"({"env.id": "CartPole-v1"})"), HasSubstr(R"(as "env": {"id": ...})"));
  EXPECT_THAT(refusal("\n\xe2\x80\x9cseed\xe2\x80\x9d: 1"), HasSubstr("line 2 has a character"));
  EXPECT_THAT(refusal(R"("plugins": ["libmine.so"])"), HasSubstr("has it been built?"));
  EXPECT_EQ(refusal(R"("plugins": [])"), "it was accepted");
  EXPECT_THAT(error_of([&] { rig_.configure("Counter", "a3c", {"network.hidden.0=8"}); }),
              HasSubstr("set the whole"));
  EXPECT_THAT(
      error_of([&] { rig_.configure("PaddleDuel-v0", "a3c", {"normalize.observations = true"}); }),
      HasSubstr("has no effect"));
  EXPECT_THAT(error_of([&] { rig_.configure("CartPole-v1", "a3c", {"normalize.images=true"}); }),
              HasSubstr("the observation has a u8 image"));
}

TEST_F(ConfigTest, RefusesDuplicateAndUnusedKeys) {
  EXPECT_THAT(refusal(R"("actors": {"count": 2, "Count": 3})"),
              HasSubstr("actors.Count is given twice"));
  EXPECT_THAT(refusal(R"("actors": {"sync": "lockstep", "max_lag": 3})"),
              HasSubstr("actors.max_lag has no effect unless actors.sync is async"));
  EXPECT_THAT(refusal(R"("optimizer": {"beta1": 0.5})"),
              HasSubstr("unless optimizer.type is adam"));
  EXPECT_THAT(refusal(R"("network": {"initial_std": 2})"),
              HasSubstr("unless the actions are a Box"));
}

TEST_F(ConfigTest, RefusesWrongTypesAndValuesOutOfRange) {
  for (const char* count :
       {"-1", "1.5", "true", "\"two\"", "\"1,000\"", "\"nan\"", "[2]", "1e30"}) {
    EXPECT_THAT(refusal(R"("actors": {"count": )" + std::string(count) + "}"),
                HasSubstr("actors.count must be a whole number from 0 to 4096"));
  }
  EXPECT_THAT(refusal(R"("actors": 2)"), HasSubstr("actors must be an object"));
  EXPECT_THAT(refusal(R"("seed": 1e19)"), HasSubstr("seed must be below 2^53"));
  EXPECT_THAT(refusal(R"("network": {"hidden": [8, 0]})"),
              HasSubstr("network.hidden must be a list"));
  EXPECT_THAT(refusal("\n\"seed\": 1,, "), HasSubstr("line 2"));
}

TEST_F(ConfigTest, RefusesWhatPassesTheLimits) {
  EXPECT_THAT(refusal(std::string(1 << 20, ' ')), HasSubstr("limit of 1 MiB"));
  EXPECT_THAT(refusal("\"seed\": " + std::string(100000, '[')), HasSubstr("limit of 32 levels"));
  EXPECT_THAT(
      refusal(R"("network": {"hidden": [65536, 65536, 65536, 65536, 65536, 65536, 65536]})"),
      HasSubstr("GiB of memory"));
  EXPECT_THAT(refusal(R"("actors": {"count": 4096, "envs_each": 262144})"), HasSubstr("2^30"));
  EXPECT_THAT(refusal_of(""), HasSubstr("empty"));
  EXPECT_THAT(refusal_of(std::string("\x7f\x45LF\x02\x01\0\0", 8)),
              HasSubstr("not valid JSON: line 1"));
}

TEST_F(ConfigTest, RefusesANetworkThatDoesNotFitWithBothShapes) {
  EXPECT_THAT(refusal(R"("network": {"type": "nature"})"),
              AllOf(HasSubstr("Box(f32[4])"), HasSubstr("[height, width, channels]")));
  EXPECT_THAT(refusal_of(R"({"env": {"id": "PaddleDuelSmall-v0"}, "agent": {"type": "ppo"},
                             "network": {"type": "nature"}, "stop": {"steps": 1}})"),
              AllOf(HasSubstr("Box(u8[21, 21, 1])"), HasSubstr("3x3 does not fit images of 1x1")));
  EXPECT_THAT(refusal_of(R"({"env": {"id": "CartPole-v1"}, "agent": {"type": "ppo"},
                             "actors": {"send": "gradients"}, "stop": {"steps": 1}})"),
              HasSubstr("one update from each batch"));
}

TEST_F(ConfigTest, ShippedExperimentsAreValidAndResolveToAFixedPoint) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("experiments"))) {
    if (entry.is_directory()) continue;
    const std::string text = read_file(entry.path());
    const auto names = [&](const char* prefix) { return text.find(prefix) != std::string::npos; };
    if (names("gymnasium:") || names("pettingzoo:") || names("openspiel:")) continue;  // see pytest
    const std::string resolved = read(text)->resolved;
    EXPECT_EQ(read(resolved)->resolved, resolved) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST_F(ConfigTest, SetReplacesAddsAndRemoves) {
  rig_.configure("CartPole-v1", "a3c",
                 {"network.hidden=[8,9]", "NETWORK.hidden.1=5", "actors.max_lag=3",
                  "actors.sync=lockstep", "actors.max_lag=null", "optimizer.learning_rate=0.1",
                  "optimizer.learning_rate.schedule=cosine"});
  EXPECT_EQ(rig_.experiment->model.layout.at("policy/dense1/weights").shape, (Shape{8, 5}));
  EXPECT_EQ(rig_.experiment->actors.sync, Sync::lockstep);
  EXPECT_EQ(rig_.experiment->schedules.at("optimizer.learning_rate").steps, 1'000'000'000);
  rig_.configure("CartPole-v1", "dqn", {"network.shared=true", "network.Shared=null"});
  EXPECT_THAT(error_of([&] { rig_.configure("CartPole-v1", "a3c", {"network.shard=null"}); }),
              HasSubstr("did you mean"));
  EXPECT_THAT(error_of([&] { rig_.configure("CartPole-v1", "a3c", {"seed"}); }),
              HasSubstr("KEY=VALUE"));
}

// The trunks of the published networks, counted by hand from their layers, plus heads of 3 + 1.
TEST_F(ConfigTest, NetworksHaveThePublishedSizes) {
  const auto parameters = [&](const std::string& env, const std::vector<std::string>& settings) {
    rig_.configure(env, "impala", settings);
    return rig_.experiment->model.layout.parameters();
  };
  EXPECT_EQ(parameters("CartPole-v1", {}), 9155);
  const std::string stack = "env.frame_stack=4";
  EXPECT_EQ(parameters("PaddleDuel-v0", {stack}), 676144 + 257 * 4);
  EXPECT_EQ(parameters("PaddleDuel-v0", {stack, "network.memory=lstm"}), 676144 + 525312 + 257 * 4);
  EXPECT_EQ(parameters("PaddleDuel-v0", {stack, "network.type=nature"}),
            8224 + 32832 + 36928 + 3137 * 512 + 513 * 4);
  EXPECT_EQ(parameters("PaddleDuel-v0", {stack, "network.type=impala"}),
            592 + 4 * 2320 + 4640 + 9 * 9248 + (11 * 11 * 32 + 1) * 256 + 257 * 4);
}

TEST_F(ConfigTest, SchedulesHoldUntilTheirStartAndThenJumpFallOrCycle) {
  const auto rates = [&](const std::string& keys) {
    rig_.configure(
        "CartPole-v1", "a3c",
        {R"(optimizer.learning_rate={"from": 9, "to": 1, "start_step": 100, )" + keys + "}"});
    EXPECT_EQ(read(rig_.experiment->resolved)->resolved, rig_.experiment->resolved);
    Values values;
    for (const int step : {0, 99, 100, 110, 130, 140, 150})
      values.push_back(rig_.experiment->model.optimizer.learning_rate().at(step));
    return values;
  };
  EXPECT_EQ(rates(R"("schedule": "constant")"), (Values{9, 9, 1, 1, 1, 1, 1}));
  EXPECT_EQ(rates(R"("schedule": "linear", "steps": 140)"), (Values{9, 9, 9, 7, 3, 1, 1}));
  EXPECT_EQ(rates(R"("schedule": "cyclic", "period": 40)"), (Values{9, 9, 9, 7, 3, 9, 7}));
  EXPECT_THAT(error_of([&] { rates(R"("schedule": "cyclic")"); }), HasSubstr("period is required"));
  EXPECT_THAT(error_of([&] { rates(R"("schedule": "linear", "steps": 50)"); }),
              HasSubstr("start_step must not"));
}

TEST(Schedules, FollowTheirCurvesAndThenStay) {
  EXPECT_DOUBLE_EQ((Schedule{1, 0.1, 1000}).at(500), 0.55);
  EXPECT_DOUBLE_EQ((Schedule{1, 0.1, 1000}).at(5000), 0.1);
  EXPECT_DOUBLE_EQ((Schedule{1, 0, 300, Schedule::Curve::cosine}).at(100), 0.75);
  EXPECT_DOUBLE_EQ((Schedule{1, 0.01, 10, Schedule::Curve::exponential}).at(5), 0.1);
}

}  // namespace
}  // namespace troupe::test
