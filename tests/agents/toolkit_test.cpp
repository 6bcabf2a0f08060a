// What the framework gives those who write agents.
#include <gmock/gmock.h>

#include <cmath>

#include <numeric>
#include "support/rig.h"
#include "troupe/layers.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

Expr weight_of(Update& update, double value) {
  return update.batch().rewards.graph().variable("own/weight", {1}, filled(value), true);
}

std::string error_of_learning(const std::function<Expr(Update&)>& learn) {
  Rig rig;
  rig.probe({.learn = learn});
  rig.configure("Counter", "probe");
  rig.start();
  return error_of([&] { rig.rounds(); });
}

TEST(Divergence, NamesTheFirstOpOnTheWayToTheLossOrTheGradient) {
  EXPECT_THAT(
      error_of_learning([](Update& update) {
        const Expr weight = weight_of(update, 3);
        update.report("idle", 1 / (weight - 3));
        update.minimize(sum(square(log(weight - 5)) + 1));
        return weight;
      }),
      HasSubstr("loss is not finite, first in op log, which was given f32[1] from -2 to -2"));
  // The root of 0 is finite, and its slope is not.
  EXPECT_THAT(error_of_learning([](Update& update) {
                update.minimize(sum(sqrt(weight_of(update, 0))));
                return weight_of(update, 0);
              }),
              HasSubstr("gradient_norm is not finite, first in op divide"));
}

TEST(Divergence, IsNeverCausedByADiagnostic) {
  EXPECT_EQ(error_of_learning([](Update& update) {
              update.report("idle", log(-square(weight_of(update, 3))));
              return weight_of(update, 3);
            }),
            "nothing was thrown");
}

TEST(Print, ShowsAValueAndPassesItOn) {
  Workbench bench;
  const Expr shown = print(bench.feed({3}, {2, -1, 5}), "100% mine");
  testing::internal::CaptureStderr();
  EXPECT_EQ(bench.value_of(shown), (Values{2, -1, 5}));
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "100% mine f32[3]: first 2, mean 2, from -1 to 5\n");
}

TEST(Decisions, CarryFurtherOutputsToTheUpdate) {
  for (const auto& [env, setting] : {std::pair("CartPole-v1", "actors.resident=false"),
                                     {"CartPole-v1", "actors.resident=true"},
                                     {"Spread-v0", "seed=1"}}) {
    Rig rig;
    rig.probe({.act =
                   [](const Observations& seen, bool) {
                     const Expr x = seen.fields[0].value;
                     return Decision{
                         .action = x.graph().constant({DType::i32, {x.size(0), 1}}, {1}),
                         .outputs = {{"idle", x}, {"twice", 2 * x}}};
                   },
               .learn =
                   [](Update& update) {
                     const Expr x = update.batch().observations.fields[0].value;
                     return concat({reshape(sum(abs(update.batch().output("twice") - 2 * x)), {1}),
                                    reshape(less(0, sum(abs(x))), {1})},
                                   0);
                   }});
    rig.configure(env, "probe", {kRaw, setting, "agent.rollout_steps=30", "actors.envs_each=2"});
    rig.start();
    rig.rounds(2);
    EXPECT_EQ(rig.probed(), (Values{0, 1})) << env << " " << setting;
    EXPECT_EQ(rig.experiment->model.kept_outputs.size(), 1U);
  }
}

// The statistics change with every round, and the actors must have had the same ones.
TEST(Decisions, GiveTheirValuesToTheUpdateWhereItWouldComputeTheSame) {
  const auto value_of = [](const Observations& seen) {
    const Expr x = seen.fields[0].value;
    return sum(x * x.graph().variable("w", {x.size(1)}, filled(2), true), 1);
  };
  for (const auto& [env, setting, has_values] :
       {std::tuple("CartPole-v1", "actors.resident=false", 1.0),
        {"CartPole-v1", "actors.resident=true", 1.0},
        {"CartPole-v1", "actors.sync=pipelined", 0.0},
        {"Spread-v0", "seed=1", 0.0}}) {
    Rig rig;
    rig.probe(
        {.act =
             [&](const Observations& seen, bool) {
               const Expr value = value_of(seen);
               return Decision{
                   .action = value.graph().constant({DType::i32, {value.size(0), 1}}, {1}),
                   .value = value};
             },
         .learn =
             [&](Update& update) {
               const Batch& batch = update.batch();
               const Expr now = value_of(batch.observations);
               const Expr error = reshape(sum(abs(now - (batch.values ? batch.values : now))), {1});
               update.minimize(mean(square(now - 1)));
               return concat(
                   {error, now.graph().constant({DType::f32, {1}}, {batch.values ? 1.0 : 0.0})}, 0);
             }});
    rig.configure(
        env, "probe",
        {"normalize.observations=true", setting, "agent.rollout_steps=30", "actors.envs_each=2"});
    rig.start();
    rig.rounds(3);
    EXPECT_NEAR(rig.probed()[0], 0, 1e-4) << env << " " << setting;
    EXPECT_EQ(rig.probed()[1], has_values) << env << " " << setting;
  }
}

// The first minibatch has a ratio of 1, and so is always taken.
TEST(Ppo, EndsARoundOnceThePolicyHasMovedPastItsTarget) {
  Rig rig;
  for (const auto& [target, updates] : {std::pair("1e-7", 1), {"100", 12}}) {
    rig.configure("CartPole-v1", "ppo",
                  {kRaw, std::string("agent.target_kl=") + target, "agent.rollout_steps=6",
                   "agent.minibatch_size=32", "optimizer.learning_rate=0.01"});
    rig.start();
    rig.rounds(3);
    EXPECT_EQ(rig.learner->progress().updates, 3 * updates);
  }
}

// The correlation at a lag is the mean of each process's persistence to the power of that lag. Over
// 2,000 environments, 0.12 is about four standard errors.
TEST(ExplorationNoise, HasAVarianceOfOneAndItsCorrelationInTime) {
  const auto pink = [](int lag) {
    double total = 0;
    for (const double scale : {1, 4, 16, 64, 256}) total += std::exp(-2 * lag / scale) / 5;
    return total;
  };
  const std::map<std::string, Values> expected{{"white", {1, 0, 0}},
                                               {"ornstein_uhlenbeck", {1, 0.85, std::pow(0.85, 8)}},
                                               {"pink", {1, pink(1), pink(8)}}};
  for (const auto& [noise, correlations] : expected) {
    Rig rig;
    rig.configure("Pendulum-v1", "ppo",
                  {"agent.noise=" + noise, "agent.rollout_steps=9", "agent.epochs=1",
                   "actors.count=1", "actors.envs_each=2000", "network.hidden=[4]"});
    EXPECT_FALSE(rig.experiment->model.is_recurrent());
    rig.start();
    rig.rounds();
    const Values actions = rig.delivered[0].rollout().acted[Rollout::kAction].values();
    const auto covariance = [&](std::size_t first, std::size_t second) {
      return std::inner_product(&actions[2000 * first], &actions[2000 * first] + 2000,
                                &actions[2000 * second], 0.0) /
             2000;
    };
    EXPECT_LT(worst_error({covariance(0, 0), covariance(0, 1), covariance(0, 8)}, correlations),
              0.12)
        << noise;
    EXPECT_NEAR(covariance(8, 8), 1, 0.12) << noise;
  }
}

// Row 7 is used twice with the gradients 1 and 2, and row 1,500 once with 3. The norm of (3, 3) is
// clipped to half, and momentum makes the second step 1.5 times the first.
TEST(Embeddings, ChangeOnlyTheRowsThatWereUsed) {
  Rig rig;
  rig.probe({.learn = [](Update& update) {
    Graph& graph = update.batch().rewards.graph();
    const auto rows = [&](const Values& indices) {
      return reshape(gather(graph.variable("own/table", {2000, 1}, filled(0), true),
                            graph.constant({DType::i32, {std::ssize(indices)}}, indices)),
                     {-1});
    };
    update.minimize(
        sum(rows({7, 1500}) * graph.constant({DType::f32, {2}}, {1, 3})) + 2 * sum(rows({7})),
        "own");
    return rows({7, 8, 1500});
  }});
  rig.configure("Counter", "probe",
                {"optimizer.type=sgd", "optimizer.momentum=0.5", "optimizer.learning_rate=1",
                 "optimizer.clip_norm=" + std::to_string(std::sqrt(18.0) / 2)});
  EXPECT_TRUE(rig.experiment->model.layout.at("own/table").is_sparse);
  rig.start();
  rig.rounds(2);
  EXPECT_LT(worst_error(rig.probed(), {-3.75, 0, -3.75}), 1e-5);
}

// The second environment shows the same entities in another order, with other padding.
TEST(Sets, MeanTheSameInAnyOrderAndWithAnyPadding) {
  std::vector<Values> values, means;
  for (const bool other : {false, true}) {
    Rig rig;
    rig.script({Space::dict({{"things", Space::box({3, 2}, {-99}, {99})},
                             {"things_mask", Space::multi_binary({3})}}),
                Space::discrete(2)},
               [=](int step, Action, Random&, Observation observation) {
                 other ? observation.set({3, 4, 50, -50, 1, 2.0 * step})
                       : observation.set({1, 2.0 * step, 3, 4, 0, 0});
                 other ? observation.set({1, 0, 1}, 1) : observation.set({1, 1, 0}, 1);
                 return Outcome{.reward = 1};
               });
    rig.configure("Scripted", "a3c", {"actors.sync=lockstep", "agent.rollout_steps=4"});
    rig.start();
    rig.rounds(2);
    values.push_back({rig.metric("value_loss"), rig.metric("entropy")});
    means.push_back(rig.learner->checkpoint().at("normalize/observation.things/mean").values());
  }
  EXPECT_LT(worst_error(values[0], values[1]), 1e-4);
  for (const Values& mean : means) EXPECT_LT(worst_error(mean, {2, (7 + 4) / 2.0}), 1e-6);
}

// PyTorch's default is uniform within 1 / sqrt(100), and He's has the variance 2 / 100.
TEST(Initializers, HaveTheirVariances) {
  Rig rig;
  for (const auto& [name, variance] : {std::pair("uniform", 0.01 / 3), {"normal", 0.02}}) {
    rig.configure("CartPole-v1", "dqn",
                  {"network.hidden=[100, 200]", std::string("network.initializer=") + name});
    rig.start();
    const Values weights = rig.learner->checkpoint().at("q/dense1/weights").values();
    EXPECT_NEAR(
        std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) / 20000 / variance,
        1, 0.04)
        << name;
  }
}

TEST(Dropout, KeepsTheMean) {
  Workbench bench;
  const Values values =
      bench.value_of(dropout(bench.trace.constant({DType::f32, {10000}}, {3}), 0.25));
  EXPECT_THAT(values, testing::Each(testing::AnyOf(0, 4)));
  EXPECT_NEAR(static_cast<double>(std::ranges::count(values, 0)), 2500, 4 * 44);
}

}  // namespace
}  // namespace troupe::test
