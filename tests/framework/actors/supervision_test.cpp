#include <csignal>
#include <sstream>

#include "support/run_test.h"

namespace troupe::test {
namespace {

using Supervision = RunTest;

TEST_F(Supervision, TheStepBudgetStopsEveryAgentInEverySchedule) {
  for (const char* agent : {"a3c", "impala", "ppo"}) {
    for (const std::string sync : {"lockstep", "pipelined", "async"}) {
      ASSERT_THAT(
          train("CartPole-v1", agent,
                {"actors.sync=" + sync, "stop.steps=1000", "actors.count=4", "actors.envs_each=1",
                 "agent.rollout_steps=10", "metrics.every_steps=500"}),
          Exits(0, "reached stop.steps"));
      EXPECT_GE(summary()["steps"], 1000);
      EXPECT_LE(summary()["steps"], 1040);
      if (sync == "async") continue;
      EXPECT_EQ(metrics().back()["mean_lag"], sync == "pipelined" ? 1 : 0);
    }
  }
}

TEST_F(Supervision, TheOtherStopKeysStopTheRun) {
  ASSERT_THAT(train("CartPole-v1", "a3c", {"stop.seconds=0.2"}), Exits(0, ""));
  EXPECT_EQ(summary()["stop_reason"], "seconds");
  ASSERT_THAT(train("Counter", "a3c", {"stop.mean_return=3", "actors.envs_each=1"}), Exits(0, ""));
  EXPECT_EQ(summary()["stop_reason"], "mean_return");
  EXPECT_GE(summary()["episodes"], 100);
}

TEST_F(Supervision, AnEnvironmentThatThrowsEndsTheRunOrIsRestartedWithinTheBudget) {
  Arguments settings{"env.options.fault=throw", "actors.count=1", "actors.envs_each=4",
                     "agent.rollout_steps=2",   "stop.steps=400", "actors.sync=pipelined"};
  EXPECT_THAT(train("Faulty", "a3c", settings),
              Exits(1, "environment 2 (Faulty) at its step 5 failed: boom"));
  EXPECT_EQ(summary()["stop_reason"], "error");
  EXPECT_EQ(checkpoint().steps, summary()["steps"]);

  settings.emplace_back("env.max_restarts=3");
  EXPECT_THAT(train("Faulty", "a3c", settings), Exits(0, "boom; restarting (1 of 3"));
  EXPECT_EQ(summary()["restarts"], 1);
  EXPECT_EQ(summary()["steps"], 400);
  settings.emplace_back("env.options.instance=-1");
  EXPECT_THAT(train("Faulty", "a3c", settings), Exits(1, "boom (after 3 restarts)"));
}

TEST_F(Supervision, AnEnvironmentThatHangsIsNamedAndTheRunIsSaved) {
  for (const char* threads : {"threads=1", "threads=2"}) {
    EXPECT_THAT(
        train("Faulty", "a3c",
              {threads, "env.options.fault=hang", "env.step_timeout_seconds=0.5", "actors.count=1",
               "actors.envs_each=4", "agent.rollout_steps=2", "actors.sync=lockstep"}),
        Exits(1, "environment 2 (Faulty) has not returned for 0.5 s"));
    EXPECT_EQ(checkpoint().steps, 16);
  }
}

TEST_F(Supervision, ALearnerThatDivergesSaysSoAndKeepsItsGoodCheckpoint) {
  EXPECT_THAT(train("Faulty", "a3c",
                    {"env.options.fault=huge_reward", "normalize.rewards=false",
                     "env.options.step=100", "checkpoint.every_steps=1", "actors.sync=lockstep"}),
              Exits(1, "training diverged at step 1536"));
  EXPECT_LE(checkpoint().steps, 1536);
  EXPECT_THAT(
      troupe_command({"resume", run_, "--set", "env.options.fault=", "--set", "stop.steps=3000"}),
      Exits(0, ""));
}

TEST_F(Supervision, AnInterruptSavesAndClosesEveryEnvironment) {
  for (const int number : {SIGINT, SIGTERM}) {
    std::filesystem::remove_all(run_);
    const std::string log = folder_ / ("log" + std::to_string(number));
    Process process(train_arguments(run_, "Parent", "a3c",
                                    {"env.options.log=" + log, "actors.envs_each=2",
                                     "metrics.every_steps=100", "actors.sync=lockstep"}));
    ASSERT_TRUE(makes_progress());
    EXPECT_THAT(troupe_command({"resume", run_}), Exits(1, "in use by another troupe process"));
    process.signal(number);
    EXPECT_THAT(process.wait(), Exits(128 + number, "troupe resume"));
    EXPECT_EQ(summary()["stop_reason"], "signal");
    EXPECT_EQ(checkpoint().steps, summary()["steps"]);

    const std::vector<std::string> events = lines_of(read_file(log));
    ASSERT_EQ(events.size(), 8U);
    EXPECT_EQ(std::ranges::count(events, "closed"), 4);
    for (const std::string& event : events) {
      EXPECT_TRUE(event == "closed" || !std::filesystem::exists("/proc/" + event.substr(8)))
          << event;
    }
  }
}

TEST_F(Supervision, AnInterruptSavesEvenIfTheOnlyThreadIsStuck) {
  Process process(train_arguments(
      run_, "Faulty", "a3c",
      {"threads=1", "env.options.fault=hang", "env.step_timeout_seconds=0", "actors.count=1",
       "agent.rollout_steps=4", "actors.sync=lockstep", "metrics.every_steps=1"}));
  ASSERT_TRUE(eventually([&] { return !read_file(run_ + "/metrics.jsonl").empty(); }));
  process.signal(SIGINT);
  EXPECT_THAT(process.wait(), Exits(130, "saved"));
  EXPECT_EQ(checkpoint().steps, 32);
}

/// The processor time of each thread of a process, in clock ticks.
std::vector<std::int64_t> thread_times(pid_t process) {
  std::vector<std::int64_t> times;
  for (const auto& task :
       std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task")) {
    if (task.path().filename() == std::to_string(process)) continue;  // it only sets the run up
    const std::string status = read_file(task.path() / "stat");
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    std::string field;
    for (int i = 0; i < 12; ++i) fields >> field;
    times.push_back(std::stoll(field));
  }
  std::ranges::sort(times, std::greater{});
  return times;
}

TEST_F(Supervision, NoMoreThreadsComputeThanTheBudget) {
  for (const int threads : {1, 2}) {
    std::filesystem::remove_all(run_);
    const Process process(train_arguments(run_, "PaddleDuelSmall-v0", "impala",
                                          {"threads=" + std::to_string(threads), "actors.count=6",
                                           "network.hidden=[4]", "evaluation.every_steps=1000"}));
    ASSERT_TRUE(eventually([&] {
      return has("config.json") && thread_times(process.id()).size() > 3 &&
             thread_times(process.id())[0] > 100;
    }));
    EXPECT_LT(thread_times(process.id()).at(threads), 10);
  }
}

TEST_F(Supervision, EveryOneOfHundredsOfActorsMakesProgress) {
  ASSERT_THAT(train("CartPole-v1", "a3c",
                    {"threads=2", "actors.count=256", "actors.envs_each=1", "stop.steps=50000"}),
              Exits(0, ""));
  const NamedTensors saved = checkpoint().tensors;
  for (int actor = 0; actor < 256; ++actor) {
    EXPECT_FALSE(saved.at("state/actor/" + std::to_string(actor)).bytes.empty());
  }
}

TEST_F(Supervision, TheBottleneckIsNamed) {
  const Finished finished =
      train("CartPole-v1", "ppo", {"agent.epochs=100", "stop.steps=1", "agent.rollout_steps=16"});
  EXPECT_THAT(finished, Exits(0, "the bottleneck is learning"));
  EXPECT_THAT(finished, Exits(0, "% wait "));
  EXPECT_THAT(summary()["advice"], testing::HasSubstr("agent.epochs"));
}

TEST_F(Supervision, TheFinalWeightsAreScoredAfterATimeLimitAndAfterAResume) {
  ASSERT_THAT(train("Counter", "a3c",
                    {"stop.seconds=1", "evaluation.every_steps=1e8", "actors.envs_each=1"}),
              Exits(0, ""));
  EXPECT_EQ(checkpoint("best").steps, summary()["steps"]);
  std::filesystem::remove(run_ + "/evaluations.jsonl");  // as if it had been killed just before
  ASSERT_THAT(troupe_command({"resume", run_}), Exits(0, "already met stop.seconds"));
  EXPECT_EQ(metrics("evaluations").at(0)["steps"], checkpoint("best").steps);
}

TEST_F(Supervision, AnEvaluatorWhoseEnvironmentThrowsIsRestarted) {
  EXPECT_THAT(train("Faulty", "a3c",
                    {"env.options.fault=throw", "env.max_restarts=1", "actors.count=1",
                     "actors.envs_each=2", "stop.steps=100", "evaluation.every_steps=1e8"}),
              Exits(0, "evaluation environment 0 (Faulty) at its step 5 failed: boom; restarting"));
  EXPECT_EQ(checkpoint("best").score, 10);
}

TEST_F(Supervision, TheEvaluatorKeepsTheBestWeightsAndLeavesTrainingAsItIs) {
  Arguments settings{"stop.steps=20000", "actors.sync=lockstep", "optimizer.type=adam"};
  ASSERT_THAT(train("CartPole-v1", "a3c", settings), Exits(0, ""));
  const NamedTensors alone = checkpoint().tensors;
  settings.insert(settings.end(), {"evaluation.every_steps=2000", "evaluation.episodes=3"});
  ASSERT_THAT(train("CartPole-v1", "a3c", settings), Exits(0, ""));
  EXPECT_TRUE(checkpoint().tensors == alone);
  EXPECT_EQ(metrics("evaluations").back()["steps"], summary()["steps"]);

  std::map<std::int64_t, double> scores;
  for (const Json& line : metrics("evaluations")) scores[line["steps"]] = line["mean_return"];
  EXPECT_GT(scores.size(), 1U);
  const Checkpoint best = checkpoint("best");
  EXPECT_TRUE(scores.contains(best.steps));
  for (const auto& [steps, score] : scores) {
    EXPECT_TRUE(steps == best.steps ? score == best.score : score <= best.score) << steps;
  }
  EXPECT_THAT(troupe_command({"eval", run_, "--weights", "best", "--episodes", "1"}), Exits(0, ""));
}

}  // namespace
}  // namespace troupe::test
