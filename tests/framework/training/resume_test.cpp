#include <csignal>
#include <thread>

#include "support/rig.h"
#include "support/run_test.h"
#include "troupe/random.h"

namespace troupe::test {
namespace {

class Resume : public RunTest {
 protected:
  std::vector<std::int64_t> logged_steps() const {
    std::vector<std::int64_t> steps;
    for (const Json& line : metrics()) steps.push_back(line["steps"].get<std::int64_t>());
    return steps;
  }

  /// Returns false if the agent does not take the task.
  bool expect_exact_resume(Rig& rig, const std::string& env, const std::string& agent,
                           const Settings& given) {
    std::optional<Settings> settings = rig.configure_small(env, agent, given);
    if (!settings) return false;
    SCOPED_TRACE(agent + " on " + env + " with " + given[0]);
    settings->emplace_back("stop.steps=300");
    EXPECT_THAT(train(env, agent, *settings), Exits(0, ""));
    const NamedTensors unbroken = checkpoint().tensors;
    settings->emplace_back("stop.steps=120");
    EXPECT_THAT(train(env, agent, *settings), Exits(0, ""));
    EXPECT_THAT(troupe_command({"resume", run_, "--set", "stop.steps=300"}),
                Exits(0, "from step 120"));
    EXPECT_TRUE(checkpoint().tensors == unbroken);
    return true;
  }
};

TEST_F(Resume, EveryAgentEndsWithTheBitsOfAnUnbrokenRun) {
  const std::vector<std::pair<std::string, Settings>> variants{
      {"Pendulum-v1",
       {"actors.sync=lockstep", "optimizer.type=rmsprop", "optimizer.centered=true"}},
      {"Pendulum-v1", {"actors.sync=pipelined", "env.frame_stack=3", "normalize.rewards=true"}},
      {"Pendulum-v1", {"actors.sync=pipelined", "network.memory=lstm", "network.memory_units=8"}},
      {"CartPole-v1", {"actors.sync=lockstep", "normalize.observations=true"}},
      {"PaddleDuelSmall-v0", {"actors.sync=lockstep", "normalize.images=true"}},
      {"PaddleDuelSmall-v0",
       {"actors.sync=pipelined", "env.frame_stack=2", "env.action_repeat=2",
        "optimizer.type=adam"}}};
  Rig rig;
  for (const std::string& agent : rig.general_agents()) {
    int runs = 0;
    for (auto [env, settings] : variants) {
      if (agent == "pathnet")
        settings.insert(settings.end(), {"actors.sync=lockstep", "agent.episodes=1"});
      if (learns_from_records(agent))
        std::erase_if(settings,
                      [](const std::string& each) { return each.starts_with("actors."); });
      settings.emplace_back(
          R"(optimizer.learning_rate={"schedule": "linear", "steps": 300, "from": 0.01})");
      runs += expect_exact_resume(rig, env, agent, settings) ? 1 : 0;
    }
    EXPECT_GE(runs, 2) << agent;
  }
  for (const auto& [agent, env] : kOwnEnvs) {
    EXPECT_TRUE(expect_exact_resume(rig, env, agent,
                                    {"actors.sync=pipelined", "optimizer.learning_rate=0.01"}));
  }
  EXPECT_TRUE(expect_exact_resume(rig, "PickOrder-v0", "dqn", kRainbow));
  EXPECT_TRUE(expect_exact_resume(rig, "CartPole-v1", "n_step_q",
                                  {"actors.sync=pipelined", "actors.send=gradients"}));
}

TEST_F(Resume, AfterKillsAtAnyInstantEndsWithTheSameBitsAndMetrics) {
  Random random(1);
  const Arguments replay{"agent.rollout_steps=50", "agent.updates_per_step=0.005",
                         "agent.batch_size=8", "agent.buffer_size=700", "agent.atoms=5"};
  for (const auto& [agent, form] :
       std::vector<std::pair<std::string, Arguments>>{{"a3c", {"actors.sync=lockstep"}},
                                                      {"a3c", {}},
                                                      {"a3c", {"actors.send=gradients"}},
                                                      {"d4pg", replay}}) {
    Arguments settings{"actors.sync=pipelined", "stop.steps=100000", "network.hidden=[8]",
                       "metrics.every_steps=100", "checkpoint.every_steps=300"};
    settings.insert(settings.end(), form.begin(), form.end());
    ASSERT_THAT(train("Pendulum-v1", agent, settings), Exits(0, ""));
    const NamedTensors unbroken = checkpoint().tensors;
    const std::vector<std::int64_t> all_steps = logged_steps();

    std::filesystem::remove_all(run_);
    Arguments arguments = train_arguments(run_, "Pendulum-v1", agent, settings);
    arguments.emplace_back("--resume-if-exists");
    for (int kills = 0; kills < 8 && !has("summary.json"); ++kills) {
      Process process(arguments);
      // Every other kill falls into the start-up, and the rest into training and saving.
      if (kills % 2 == 1)
        eventually([&, size = read_file(run_ + "/metrics.jsonl").size()] {
          return read_file(run_ + "/metrics.jsonl").size() > size || has("summary.json");
        });
      std::this_thread::sleep_for(std::chrono::microseconds(random.below(20000)));
      process.signal(SIGKILL);
      const Finished killed = process.wait();
      ASSERT_THAT(killed.status, testing::AnyOf(-SIGKILL, 0)) << killed.err;
    }
    ASSERT_THAT(troupe_command({"resume", run_}), Exits(0, ""));
    EXPECT_TRUE(checkpoint().tensors == unbroken) << agent << " " << settings.back();
    EXPECT_EQ(logged_steps(), all_steps) << agent << " " << settings.back();
  }
}

TEST_F(Resume, GoesOnWithItsSchedulesAndSaysWhatALongerRunDoesToThem) {
  ASSERT_THAT(
      train(
          "Counter", "a3c",
          {"stop.steps=500", "agent.rollout_steps=10", "actors.count=1", "actors.envs_each=1",
           "metrics.every_steps=10", "actors.sync=lockstep", "optimizer.clip_norm=1e-3",
           R"(optimizer.learning_rate={"schedule": "linear", "from": 1, "to": 0.1, "steps": 1000})"}),
      Exits(0, ""));
  EXPECT_THAT(troupe_command({"resume", run_, "--set", "stop.steps=1000"}),
              Exits(0, "Counter cannot save its state, so the run goes on with new episodes"));
  ASSERT_EQ(metrics().size(), 100U);
  EXPECT_EQ(metrics()[50]["steps"], 510);
  EXPECT_NEAR(metrics()[50]["learning_rate"].get<double>(), 0.55, 1e-6);
  EXPECT_THAT(troupe_command({"resume", run_, "--set", "stop.steps=1100"}),
              Exits(0, "optimizer.learning_rate reaches 0.1 at step 1000 and then stays there"));
}

TEST_F(Resume, StretchesARateThatFallsToZeroUnlessItsLengthIsGiven) {
  ASSERT_THAT(train("CartPole-v1", "a3c",
                    {"stop.steps=800",
                     R"(optimizer.learning_rate={"schedule": "linear", "from": 0.01, "to": 0})"}),
              Exits(0, ""));
  EXPECT_THAT(troupe_command({"resume", run_, "--set", "stop.steps=1600"}),
              Exits(0, "and reaches 0 at step 1600"));
  EXPECT_THAT(troupe_command({"resume", run_, "--set", "stop.steps=4000", "--set",
                              "optimizer.learning_rate.steps=3000"}),
              Exits(0, "and reaches 0 at step 3000"));
  EXPECT_EQ(summary()["stop_reason"], "learning_rate");
}

TEST_F(Resume, OffersToLiftAMetLimitOnlyIfAnotherIsLeft) {
  ASSERT_THAT(train("CartPole-v1", "a3c", {"stop.steps=100"}), Exits(0, ""));
  EXPECT_THAT(troupe_command({"resume", run_}), Exits(0, "to go on, raise it\n"));
  EXPECT_THAT(troupe_command({"resume", run_, "--set", "stop.seconds=0.5"}),
              Exits(2, "raise it or add --set stop.steps=null"));
  EXPECT_THAT(
      troupe_command({"resume", run_, "--set", "stop.seconds=0.5", "--set", "stop.steps=null"}),
      Exits(0, ""));
  EXPECT_EQ(summary()["stop_reason"], "seconds");
}

TEST_F(Resume, LeavesTheConfigAsItWasAndRefusesWhatTheCheckpointCannotBear) {
  ASSERT_THAT(train("CartPole-v1", "a3c",
                    {"stop.steps=100", "checkpoint.every_steps=10000", "actors.count=4"}),
              Exits(0, ""));
  const std::string config = read_file(run_ + "/config.json");
  EXPECT_THAT(config, testing::HasSubstr("\"every_steps\": 10000"));
  for (int round = 0; round < 5; ++round) {
    EXPECT_THAT(troupe_command({"resume", run_}), Exits(0, "already met stop.steps"));
  }
  for (const std::string key :
       {"network.activation=relu", "env.id=Acrobot-v1", "normalize.rewards=false"}) {
    EXPECT_THAT(troupe_command({"resume", run_, "--set", key}),
                Exits(2, key.substr(0, key.find('=')) + " cannot change"));
  }
  EXPECT_EQ(read_file(run_ + "/config.json"), config);
  EXPECT_THAT(
      troupe_command({"resume", run_, "--set", "actors.count=6", "--set", "stop.steps=2000"}),
      Exits(0, "every environment starts a new episode"));
}

TEST_F(Resume, DerivesDefaultsAgainAndSaysWhatChanged) {
  ASSERT_THAT(train("Counter", "a3c", {"stop.steps=100", "evaluation.every_steps=50"}),
              Exits(0, ""));
  EXPECT_THAT(
      troupe_command({"resume", run_, "--set", "actors.count=8", "--set", "stop.steps=640"}),
      Exits(0, "changed since the checkpoint: stop.steps, actors.count"));
  EXPECT_EQ(summary()["updates"], 2) << "one batch of 2 rollouts, then one of 8";
  EXPECT_THAT(troupe_command({"resume", run_, "--set", "actors.sync=lockstep", "--set",
                              "evaluation.every_steps=0", "--set", "stop.steps=2000"}),
              Exits(0, "best-1.safetensors"));
}

TEST_F(Resume, IfItExistsNeverTakesOverTheFolderOfAnotherExperiment) {
  ASSERT_THAT(train("CartPole-v1", "a3c", {"stop.steps=100"}), Exits(0, ""));
  std::filesystem::remove_all(run_ + "/checkpoints");
  Arguments arguments = train_arguments(run_, "Acrobot-v1", "a3c", {"stop.steps=100"});
  arguments.emplace_back("--resume-if-exists");
  EXPECT_THAT(troupe_command(arguments), Exits(2, "env.id cannot change"));
  EXPECT_EQ(metrics().size(), 1U);
}

TEST_F(Resume, NamesADamagedCheckpointAndUsesTheOneBefore) {
  const Arguments settings{"stop.steps=5000", "checkpoint.every_steps=1000",
                           "actors.sync=lockstep"};
  ASSERT_THAT(train("CartPole-v1", "a3c", settings), Exits(0, ""));
  const NamedTensors unbroken = checkpoint().tensors;
  std::filesystem::resize_file(run_ + "/checkpoints/last.safetensors", 9000);
  EXPECT_THAT(troupe_command({"resume", run_}), Exits(0, "last.safetensors is damaged"));
  EXPECT_TRUE(checkpoint().tensors == unbroken);
}

// The fixture was written in format version 1, and must open in every later release.
TEST_F(Resume, OpensARunOfFormatVersionOne) {
  std::filesystem::copy(source_path("tests/fixtures/run_v1"), run_,
                        std::filesystem::copy_options::recursive);
  EXPECT_EQ(json_of(troupe_command(
                {"eval", run_, "--json", "--episodes", "2", "--weights", "best"}))["episodes"],
            2);
  const Finished resumed = troupe_command({"resume", run_, "--set", "stop.steps=200"});
  EXPECT_THAT(resumed, Exits(0, "from step 120"));
  EXPECT_THAT(resumed.err, testing::HasSubstr("changed since the checkpoint: stop.steps\n"));
  EXPECT_THAT(resumed.err, testing::Not(testing::HasSubstr("new episode")));
  // Four environments take 50 steps each, in episodes of 13.
  EXPECT_EQ(summary()["episodes"], 4 * 3);
  EXPECT_EQ(summary()["mean_length"], 13);
}

TEST_F(Resume, OpensARunWithReplaySegmentsOfFormatVersion1) {
  std::filesystem::copy(source_path("tests/fixtures/replay_v1"), run_,
                        std::filesystem::copy_options::recursive);
  const Finished resumed = troupe_command({"resume", run_, "--set", "stop.steps=100"});
  EXPECT_THAT(resumed, Exits(0, "from step 60"));
  EXPECT_THAT(resumed.err, testing::Not(testing::HasSubstr("warning")));
  EXPECT_EQ(summary()["updates"], (100 - 20) / 2);  // a lost buffer would have missed some
}

}  // namespace
}  // namespace troupe::test
