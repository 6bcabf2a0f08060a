// The off-policy learning rules, on tasks and weights for which the answer can be derived. The
// observation is always 0 and there is no hidden layer, so a network's output is its bias.
#include <gmock/gmock.h>

#include <numeric>

#include "support/rig.h"
#include "troupe/distribution.h"
#include "troupe/layers.h"
#include "troupe/returns.h"

namespace troupe::test {
namespace {

using Weights = std::map<std::string, Values>;
using testing::DoubleNear;
using testing::Pointwise;

class ValueRules : public testing::Test {
 protected:
  /// Discrete: pays the action's number, or 1 for both. Continuous: pays 1.
  void use_task(const Space& actions, bool pays_action = false) {
    rig_.script({Space::box({1}, {0}, {1}), actions},
                [=](int step, Action action, Random&, Observation observation) {
                  observation.set({0});
                  return Outcome{pays_action && step > 0 ? action.choices[0] : 1.0};
                });
  }

  /// Starts with gamma 1/2, and all variables and slots 0 but these.
  void start(const std::string& agent, Settings settings, const Weights& weights = {}) {
    settings.insert(settings.begin(), {kRaw, "agent.gamma=0.5", "network.hidden=[]",
                                       "actors.sync=lockstep", "actors.count=1"});
    if (agent == "dqn") settings.insert(settings.begin(), "agent.n_step=1");
    rig_.configure("Scripted", agent, settings);
    rig_.start();
    NamedTensors tensors = rig_.learner->checkpoint();
    for (auto& [name, tensor] : tensors) {
      if (!name.starts_with("state/")) tensor = HostTensor(tensor.type);
    }
    for (const auto& [name, values] : weights)
      tensors.at(name) = HostTensor::from_values(tensors.at(name).type, values);
    rig_.start({.resume = &tensors});
  }

  /// With replay, the first update comes in the second round.
  void first_update(const std::string& agent, Settings settings, const Weights& weights) {
    settings.insert(settings.begin(),
                    {"agent.warmup_steps=0", "agent.rollout_steps=1", "agent.updates_per_step=1"});
    start(agent, settings, weights);
    rig_.rounds(2);
  }

  Values stored(const std::string& name) { return rig_.learner->checkpoint().at(name).values(); }

  Rig rig_;
};

// Action 1 pays 1 and action 0 nothing. The best value is 1 / (1 - 1/2) = 2, so Q is (1, 2). Sarsa
// with epsilon 1/2 earns 3/4 a step, which is worth 3/2, so its Q is (3/4, 7/4). Time limits
// must not show.
TEST_F(ValueRules, QLearningFindsTheBestValuesAndSarsaThoseOfItsOwnPolicy) {
  use_task(Space::discrete(2), true);
  for (const auto& [agent, expected] :
       {std::pair("one_step_q", Values{1, 2}), {"one_step_sarsa", {0.75, 1.75}}}) {
    for (const char* send : {"actors.send=rollouts", "actors.send=gradients"}) {
      start(agent,
            {send, "env.time_limit=3", "agent.rollout_steps=2", "actors.envs_each=64",
             "agent.final_epsilon=0.5", "agent.exploration_steps=1", "agent.target_steps=1000",
             "optimizer.type=sgd", "optimizer.learning_rate=0.1"});
      rig_.rounds(300);
      EXPECT_THAT(stored("q/head/bias"), Pointwise(DoubleNear(0.04), expected))
          << agent << " " << send;
    }
  }
}

// Rewards of 1 and a target value of 4: one step gives 3, and two give 1 + 3/2.
TEST_F(ValueRules, OnlyNStepQLooksToTheEndOfTheRollout) {
  use_task(Space::discrete(2));
  for (const auto& [agent, loss] : {std::pair("one_step_q", 9.0), {"n_step_q", (9 + 6.25) / 2}}) {
    start(agent, {"agent.rollout_steps=2"}, {{"q/head/bias/target", {-1, 4}}});
    rig_.rounds();
    EXPECT_NEAR(rig_.metric("loss"), loss, 1e-5) << agent;
  }
}

// Exploring half as often as epsilon takes the worse of two actions.
TEST_F(ValueRules, EachEnvironmentFollowsOneOfThePapersThreeSchedules) {
  use_task(Space::discrete(2));
  start("one_step_q",
        {"actors.envs_each=2000", "agent.rollout_steps=1", "agent.exploration_steps=4000",
         "optimizer.learning_rate=0"},
        {{"q/head/bias", {1, 0}}});
  rig_.rounds(3);
  const auto shares_in = [&](int round) {
    std::map<int, double> shares;
    const Values kept = rig_.delivered[round].rollout().seen.back().values();
    for (std::size_t at = kept.size() / 2 + 1; at < kept.size(); at += 2)
      shares[static_cast<int>(std::lround(1000 * kept[at]))] += 1 / 2000.0;
    return shares;
  };
  const auto share = [](int thousandths, double expected) {
    return testing::Pair(thousandths, DoubleNear(expected, 0.05));
  };
  EXPECT_THAT(shares_in(0), testing::ElementsAre(share(1000, 1)));
  EXPECT_THAT(shares_in(1),
              testing::ElementsAre(share(505, 0.3), share(550, 0.4), share(750, 0.3)));
  EXPECT_THAT(shares_in(2), testing::ElementsAre(share(10, 0.3), share(100, 0.4), share(500, 0.3)));
  const Values actions = rig_.delivered[2].rollout().acted[Rollout::kAction].values();
  EXPECT_NEAR(std::reduce(actions.begin(), actions.end()) / 2000, (0.003 + 0.04 + 0.15) / 2, 0.03);
}

// Far from its target the Huber loss is the error less 1/2, so target = loss + value + 1/2.
TEST_F(ValueRules, DoubleDqnValuesTheOnlineNetworksChoice) {
  use_task(Space::discrete(2));
  for (const auto& [setting, target] :
       {std::pair("agent.double=false", 1 + 20 / 2), {"agent.double=true", 1 + 10 / 2}}) {
    first_update("dqn", {setting, "agent.huber=true"},
                 {{"q/head/bias", {1, 0}}, {"q/head/bias/target", {10, 20}}});
    EXPECT_NEAR(rig_.metric("loss") + rig_.metric("value") + 0.5, target, 1e-5) << setting;
  }
  // Dueling: 30 + (10, 20) - 15.
  first_update("dqn", {"agent.dueling=true"},
               {{"q/head/bias/target", {10, 20}}, {"q/state_head/bias/target", {30}}});
  EXPECT_NEAR(std::sqrt(rig_.metric("loss")), 1 + 35 / 2.0, 1e-5);
}

TEST_F(ValueRules, EveryFormOfDqnFindsTheBestValuesThroughTimeLimits) {
  use_task(Space::discrete(2));
  for (Settings settings : {Settings{},
                            {"agent.n_step=3", "agent.prioritized=true"},
                            {"agent.distributional=true", "agent.atoms=5", "agent.min_return=0",
                             "agent.max_return=4"}}) {
    const bool atoms = settings.size() == 4;
    settings.insert(settings.end(),
                    {"env.time_limit=4", "agent.warmup_steps=0", "agent.updates_per_step=1",
                     "agent.batch_size=8", "agent.target_steps=20",
                     atoms ? "optimizer.learning_rate=0.1" : "optimizer.learning_rate=0.02"});
    start("dqn", settings);
    rig_.rounds(200);
    EXPECT_NEAR(rig_.metric("value"), 2, 0.05) << settings[0];
  }
}

// Both actions are drawn, and their errors are 1 - 0 and 1 - 4. Once those are the priorities, a
// weight of 1/3 makes the second count as if it had been drawn as often as the first: the loss is
// (1/4) 1 + (3/4) 9/3, if each was played equally often.
TEST_F(ValueRules, ImportanceWeightsEnterTheLoss) {
  use_task(Space::discrete(2));
  start("dqn",
        {"agent.warmup_steps=400", "agent.rollout_steps=400", "agent.updates_per_step=0.32",
         "agent.batch_size=4000", "agent.prioritized=true", "agent.priority_exponent=1",
         "agent.importance_exponent=1", "agent.target_steps=1e6", "optimizer.learning_rate=0"},
        {{"q/head/bias", {0, 4}}});
  rig_.rounds(2);
  const Values actions = rig_.delivered[0].rollout().acted[Rollout::kAction].values();
  const double second = std::reduce(actions.begin(), actions.end()) / 400;
  const double unweighted = 1 - second + 9 * second;  // of the first 32 of 128 updates
  EXPECT_NEAR(rig_.metric("loss"), unweighted / 4 + 0.75 * unweighted / (1 + 2 * second), 0.1);
}

// One step of descent takes a critic from 0 to the rate times its target, or twice that where the
// squared error is not halved.
TEST_F(ValueRules, TwinCriticsTakeTheLowerTarget) {
  use_task(Space::box({1}, {-1}, {1}));
  Settings settings{"optimizer.type=sgd", "optimizer.learning_rate=0.01"};
  const auto moved = [&] { return stored("critic/0/head/bias")[0] / 0.01; };
  first_update("ddpg", settings, {{"critic/0/head/bias/target", {10}}});
  EXPECT_NEAR(moved() / 2, 1 + 10 / 2.0, 1e-5);
  Weights weights{{"critic/0/head/bias/target", {10}}, {"critic/1/head/bias/target", {4}}};
  first_update("td3", settings, weights);
  EXPECT_NEAR(moved() / 2, 1 + 4 / 2.0, 1e-5);

  // A narrow Gaussian is not squashed: its entropy is log(deviation) + log(2 pi e) / 2 = -8.581.
  // The mean of 4,000 log-probabilities is within 0.05 of that, at four standard errors.
  weights["policy/head/bias"] = {0, -10};
  settings.insert(settings.end(), {"agent.batch_size=4000", "agent.target_entropy=-2"});
  first_update("sac", settings, weights);
  EXPECT_NEAR(moved(), 1 + (4 - 8.581) / 2, 0.025);
  EXPECT_NEAR(stored("temperature/log")[0], 0.01 * (8.581 - 2),
              0.0005);  // too little entropy warms it
}

TEST_F(ValueRules, CriticsReportTheirEstimateAsTheValue) {
  use_task(Space::box({1}, {-1}, {1}));
  for (const char* agent : {"ddpg", "td3", "sac"}) {
    first_update(agent, {}, {{"critic/0/head/bias", {3}}});
    EXPECT_NEAR(rig_.metric("value"), 3, 1e-6) << agent;
  }
}

// The critics value an action at 2 times itself, and the slope of tanh is 1 at 0.
TEST_F(ValueRules, Td3MovesThePolicyAndTheTargetsWithEverySecondBatch) {
  use_task(Space::box({1}, {-1}, {1}));
  first_update("td3",
               {"optimizer.type=sgd", "optimizer.learning_rate=1e-4", "agent.target_rate=0.25"},
               {{"critic/0/head/weights", {0, 2}}});
  EXPECT_EQ(stored("policy/head/bias")[0], 0);
  EXPECT_EQ(stored("critic/0/head/weights/target")[1], 0);
  rig_.rounds();
  EXPECT_NEAR(stored("policy/head/bias")[0], 2e-4, 1e-6);
  EXPECT_NEAR(stored("critic/0/head/weights/target")[1], 0.5, 1e-3);
}

// The next return is surely 4, the last of the atoms 0, 2 and 4. So the target is 3: half on 2 and
// half on 4, which the critic gives the probabilities 1/4 and 1/2.
TEST_F(ValueRules, D4pgsCriticLearnsTheProjectedDistribution) {
  use_task(Space::box({1}, {-1}, {1}));
  first_update(
      "d4pg", {"agent.atoms=3", "agent.min_return=0", "agent.max_return=4", "agent.n_step=1"},
      {{"critic/0/head/bias", {0, 0, std::log(2)}}, {"critic/0/head/bias/target", {0, 0, 50}}});
  EXPECT_NEAR(rig_.metric("critic/loss"), (std::log(4) + std::log(2)) / 2, 1e-5);
}

// Steps arrive in tens, so they are a multiple of 501 only once, at 5010.
TEST_F(ValueRules, PeriodicPartsRunEachTimeAMultipleIsPassed) {
  rig_.probe({.learn = [](Update& update) {
    Graph& graph = update.batch().rewards.graph();
    const auto tally = [&](const char* name) {
      return graph.variable(name, {1}, filled(0), false);
    };
    update.every_steps(501, [&] { graph.assign(tally("steps"), tally("steps") + 1); });
    update.every_batches(7, [&] { graph.assign(tally("batches"), tally("batches") + 1); });
    return concat({tally("steps"), tally("batches")}, 0);
  }});
  rig_.configure("Counter", "probe", {"agent.rollout_steps=10"});
  rig_.start();
  rig_.rounds(501);
  EXPECT_EQ(rig_.probed(), (Values{10, 71}));
}

TEST_F(ValueRules, HaltingAmongAReplayRoundsUpdatesLeavesTheStateOfTheRoundBefore) {
  ASSERT_TRUE(rig_.configure_small("CartPole-v1", "dqn", {"agent.prioritized=true"}));
  rig_.start();
  rig_.rounds(3);
  const NamedTensors before = rig_.learner->checkpoint();
  for (const Credit& credit : std::exchange(rig_.learner->granted(), {}))
    rig_.learner->receive(credit.delivery);
  EXPECT_FALSE(rig_.learner->begin_round(std::atomic<bool>(true)));  // after one update of three
  EXPECT_TRUE(rig_.learner->checkpoint() == before);
}

TEST(ValueMaths, SpreadingKeepsTheMassAndWithinTheEndsTheMean) {
  Workbench bench;
  EXPECT_THAT(bench.value_of(spread(bench.feed({1, 4}, {0.1, 0.2, 0.3, 0.4}),
                                    bench.feed({1, 4}, {-5, 1, 1.25, 9}))),
              Pointwise(DoubleNear(1e-6), Values{0.1, 0.2 + 0.225, 0.075, 0.4}));
}

TEST(ValueMaths, HuberIsSquareNearZeroAndLinearBeyondOne) {
  Workbench bench;
  const Expr x = bench.feed({3}, {0.5, -3, 1});
  const auto results = bench.run({huber(x), gradients(bench.trace, sum(huber(x)), {x})[0]});
  EXPECT_EQ(results, (std::vector<Values>{{0.125, 2.5, 0.5}, {0.5, -1, 1}}));
}

TEST(ValueMaths, ExplorationStaysWithinTheMask) {
  Workbench bench;
  const Expr chances = epsilon_greedy(bench.feed({1, 3}, {9, 1, 2}), bench.feed({}, {0.5}),
                                      bench.feed({1, 3}, {0, 1, 1}));
  EXPECT_EQ(bench.value_of(chances), (Values{0, 0.25, 0.75}));
}

// The density of a = tanh(x) is that of x over 1 - a^2.
TEST(ValueMaths, ASquashedSampleHasItsDensityAndStaysFiniteAtTheBounds) {
  Workbench bench;
  const auto [action, log_prob] =
      sample_squashed(bench.feed({3, 1}, {0.3, -1, 40}), bench.feed({3, 1}, {-1, -1, -1}));
  const auto results = bench.run({action, log_prob});
  for (const auto& [row, mean] : {std::pair(0, 0.3), {1, -1.0}}) {
    const double a = results[0][row];
    const double z = (std::atanh(a) - mean) * std::numbers::e;
    EXPECT_NEAR(results[1][row],
                -z * z / 2 + 1 - std::log(2 * std::numbers::pi) / 2 - std::log(1 - a * a), 1e-4);
  }
  EXPECT_NEAR(results[1][2], 2 * 40 - std::log(4), 10);
}

// With an input of 0 only the bias counts: 0.5 / sqrt(4) times a signed root of a normal, whose
// square has the mean sqrt(2 / pi).
TEST(ValueMaths, ANoisyLayerStartsWithThePapersNoise) {
  Workbench bench;
  const Expr y = noisy_dense_layer(bench.feed({1, 4}, Values(4)), "layer", {.units = 20000});
  const auto results = bench.run({mean(y), mean(square(y))});
  EXPECT_NEAR(results[0][0], 0, 0.007);
  EXPECT_NEAR(results[1][0], std::sqrt(2 / std::numbers::pi) / 16, 0.0012);
}

}  // namespace
}  // namespace troupe::test
