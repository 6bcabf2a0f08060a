#include <fcntl.h>

#include <csignal>

#include "support/records.h"
#include "support/run_test.h"

namespace troupe::test {
namespace {

class RecordCommand : public RunTest {
 protected:
  Finished record(const std::string& file, const std::string& episodes) {
    return troupe_command({"record", run_, "--episodes", episodes, "--out", file});
  }
  double score() {
    return json_of(troupe_command({"eval", run_, "--json"}))["mean_return"].get<double>();
  }
};

TEST_F(RecordCommand, WritesEachEpisodeAsRldsHasIt) {
  ASSERT_THAT(train("Counter", "a3c", {"stop.steps=1", "env.frame_stack=2", "env.reward_clip=0.5"}),
              Exits(0, ""));
  for (const std::string name : {"new/steps.tfrecord", "steps.tfrecord.gz"}) {
    const std::string file = folder_ / name;
    ASSERT_THAT(record(file, "2"), Exits(0, "recorded 2 episodes"));
    EXPECT_EQ(read_file(file).starts_with("\x1f\x8b"), name.ends_with(".gz"));
    std::map<std::string, std::vector<float>> features;
    TfRecordReader reader(file);
    for (ExampleView example; const auto payload = reader.next();) {
      example.parse(*payload);
      for (const char* feature :
           {"observation", "reward", "discount", "is_first", "is_last", "is_terminal"}) {
        example.read(feature, {}, &features[feature].emplace_back());
      }
    }
    const decltype(features) expected{
        {"observation", {0, 1, 2, 3, 0, 1, 2, 3}}, {"reward", {1, 1, 1, 0, 1, 1, 1, 0}},
        {"discount", std::vector(8, 1.0F)},        {"is_first", {1, 0, 0, 0, 1, 0, 0, 0}},
        {"is_last", {0, 0, 0, 1, 0, 0, 0, 1}},     {"is_terminal", std::vector(8, 0.0F)}};
    EXPECT_EQ(features, expected);
    EXPECT_THAT(record(file, "1"), Exits(2, "exists"));
  }
}

TEST_F(RecordCommand, KeepsWhatItHasOnASignal) {
  ASSERT_THAT(train("Counter", "a3c", {"stop.steps=1"}), Exits(0, ""));
  Process process({"record", run_, "--episodes", "10000000", "--out", folder_ / "steps"});
  ASSERT_TRUE(eventually([&] {
    const Folder folder(folder_ / "");
    const std::string first = folder.list(".").at(0);  // the hidden file, once there is one
    return first.ends_with(".partial") && folder.open(first, O_RDONLY).size() > 0;
  }));
  process.signal(SIGINT);
  EXPECT_THAT(process.wait(), Exits(130, "recorded"));
  TfRecordReader reader(folder_ / "steps");
  std::int64_t is_last = 0;
  for (ExampleView example; const auto payload = reader.next();) {
    example.parse(*payload);
    example.read("is_last", {DType::i64, {}}, &is_last);
  }
  EXPECT_EQ(is_last, 1);
}

// Random play scores 22 at the pole, 1 + 1/2 + 1/3 + 1/4 at ordering, and below -25 at homing.
TEST_F(RecordCommand, ACloneOfAnExpertPlaysWellAndStartsOtherRuns) {
  const std::vector<std::tuple<std::string, std::string, double, double>> tasks{
      {"CartPole-v1", "seed=1", 150, 120},
      {"PickOrder-v0", "env.options.items=4", 3.5, 3.3},
      {"my_env", "seed=1", -5, -5}};
  for (const auto& [env, option, expert, mark] : tasks) {
    const std::string file = folder_ / (env + ".gz");
    const Arguments common{option, "network.hidden=[16]", "optimizer.learning_rate=0.005"};
    const auto with = [&](Arguments more) {
      more.insert(more.end(), common.begin(), common.end());
      return more;
    };
    ASSERT_THAT(
        train(env, "ppo",
              with({"agent.rollout_steps=32", "stop.mean_return=" + std::to_string(expert)})),
        Exits(0, ""));
    ASSERT_THAT(record(file, env == "PickOrder-v0" ? "1000" : "30"), Exits(0, ""));
    ASSERT_THAT(train(env, "bc",
                      with({"data.files=" + file, "data.reproducible=true", "stop.steps=60000"})),
                Exits(0, ""));
    EXPECT_GT(score(), mark) << env;

    for (const std::string agent : {"ppo", "a3c"}) {
      const std::string next = folder_ / (env + agent);
      Arguments arguments = train_arguments(next, env, agent, with({"stop.steps=1"}));
      arguments.insert(arguments.end(), {"--from", run_, "--set", "optimizer.learning_rate=0"});
      ASSERT_THAT(troupe_command(arguments), Exits(0, ""));
      EXPECT_TRUE(read_checkpoint(next + "/checkpoints/last.safetensors")
                      .tensors.at("policy/head/weights") ==
                  checkpoint().tensors.at("policy/head/weights"));
    }
  }
}

TEST_F(RecordCommand, CloningStopsAfterItsEpochsAndCanBeGivenMore) {
  write_file(folder_ / "steps", numbered_steps(0, 100));
  ASSERT_THAT(train("Counter", "bc",
                    {"data.files=" + folder_ / "steps", "agent.batch_size=16", "stop.steps=null",
                     "stop.epochs=3"}),
              Exits(0, "reached stop.epochs"));
  EXPECT_EQ(summary()["steps"], 300 / 16 * 16);
  ASSERT_THAT(troupe_command({"resume", run_, "--set", "stop.epochs=4"}), Exits(0, ""));
  EXPECT_EQ(summary()["steps"], 400);
  write_file(folder_ / "steps", numbered_steps(0, 160));
  EXPECT_THAT(troupe_command({"resume", run_, "--set", "stop.epochs=5"}),
              Exits(0, "counts as over"));
  EXPECT_EQ(summary()["steps"], 560);
}

TEST_F(RecordCommand, CloningRefusesDataThatItCannotStartOnAndFailsOnLaterDamage) {
  const std::string file = folder_ / "steps";
  EXPECT_THAT(train("Counter", "bc", {}), Exits(2, "data.files or data.minari must name"));
  EXPECT_THAT(train("Counter", "bc", {"data.files=" + file + "*"}), Exits(2, "there is no file"));
  EXPECT_THAT(train("Counter", "bc", {"data.files=" + folder_ / "."}),
              Exits(2, "not an ordinary file"));
  write_file(file, numbered_steps(0, 100) + "cut");
  EXPECT_THAT(train("CartPole-v1", "bc", {"data.files=" + file}),
              Exits(2, "holds 1 floats, but f32[4]"));
  EXPECT_THAT(train("Counter", "a3c", {"data.files=" + file}), Exits(2, "recorded steps"));
  EXPECT_FALSE(has(""));
  EXPECT_THAT(train("Counter", "bc", {"data.files=" + file}),
              Exits(1, file + ": the record at byte"));
}

}  // namespace
}  // namespace troupe::test
