#include "troupe/returns.h"

#include <gmock/gmock.h>

#include "moments.h"
#include "support/rig.h"
#include "support/vectors.h"

namespace troupe::test {
namespace {

struct Moment {
  double value;  ///< What the environment shows, and the probe takes for its value.
  double reward = 0;
  bool terminated = false;
};

/// Plays a script through the real actor and learner, with a discount of 0.9. Each moment is used
/// once, by a reset or by a step.
Values estimates_for(const std::vector<Moment>& moments, int steps, int time_limit, double lambda,
                     Expr Estimates::*which = &Estimates::targets) {
  Rig rig;
  std::size_t next = 0;
  rig.script({Space::box({1}, {0}, {100}), Space::discrete(2), time_limit},
             [&](int, Action, Random&, Observation observation) {
               const Moment& moment = moments.at(next++);
               observation.set({moment.value});
               return Outcome{moment.reward, moment.terminated};
             });
  rig.probe({.learn = [=](Update& update) {
    const auto value = [](const Observations& seen) { return reshape(seen.fields[0].value, {-1}); };
    const Expr values = value(update.batch().observations);
    return generalized_advantages(update.batch(), values, update.at_next_step(values, value), 0.9,
                                  lambda).*
           which;
  }});
  rig.configure("Scripted", "probe", {"agent.rollout_steps=" + std::to_string(steps)});
  rig.start();
  rig.rounds();
  return rig.probed();
}

TEST(Returns, ATimeLimitBootstrapsFromTheFinalObservation) {
  // 1 + 0.9 * 10, whether the rollout ends there or goes on into the next episode.
  EXPECT_LT(worst_error(estimates_for({{2}, {10, 1}, {100}}, 1, 1, 1), {10}), 1e-6);
  EXPECT_LT(worst_error(estimates_for({{2}, {10, 1}, {100}, {20, 2}, {50}}, 2, 1, 1), {10, 20}),
            1e-6);
}

TEST(Returns, ARealEndingOnTheLastAllowedStepIsNotBootstrapped) {
  EXPECT_LT(worst_error(estimates_for({{2}, {10, 1, true}, {100}}, 1, 1, 1), {1}), 1e-6);
}

TEST(Returns, TheFinalRewardIsKept) {
  const std::vector<Moment> moments{{0.5}, {0.5, 0}, {0.5, 0}, {0.5, 1, true}, {0.5}};
  EXPECT_LT(worst_error(estimates_for(moments, 3, 0, 1), {0.81, 0.9, 1}), 1e-6);
  EXPECT_LT(worst_error(estimates_for(moments, 3, 0, 0), {0.45, 0.45, 1}), 1e-6);
}

TEST(Returns, TheLastStepOfARolloutGetsAnAdvantage) {
  // 1 + 0.9 * 5, and 1 + 0.9 * 5.5.
  EXPECT_LT(worst_error(estimates_for({{0}, {0, 1}, {5, 1}}, 2, 0, 1, &Estimates::advantages),
                        {5.95, 5.5}),
            1e-6);
}

TEST(Returns, EveryTruncationOfEveryActorFindsItsOwnFinalObservation) {
  Rig rig;
  rig.script({Space::box({1}, {0}, {1}), Space::discrete(2), 1},
             [](int, Action, Random& random, Observation observation) {
               const double shown = static_cast<float>(random.uniform());
               observation.set({shown});
               return Outcome{shown};
             });
  rig.probe({.learn = [](Update& update) {
    const auto value = [](const Observations& seen) { return reshape(seen.fields[0].value, {-1}); };
    return update.at_next_step(value(update.batch().observations), value) - update.batch().rewards;
  }});
  rig.configure("Scripted", "probe",
                {"agent.rollout_steps=7", "actors.count=2", "actors.envs_each=3"});
  rig.start();
  rig.rounds(2);
  EXPECT_EQ(rig.probed(), Values(42, 0));
}

TEST(Returns, GaeAndVTraceAgreeWithTheirDefinitions) {
  const Json record = recorded("pytorch")["returns"];
  Workbench bench;
  const auto input = [&](const char* name) {
    return reshape(bench.feed(tensor_from(record[name])), {-1});
  };
  const Batch batch{.steps = 7,
                    .envs = 3,
                    .log_probs = input("acting_log_probs"),
                    .rewards = input("rewards"),
                    .terminated = input("terminated"),
                    .truncated = input("truncated")};
  const Expr values = input("values");
  const Expr next = input("next_values");
  const Estimates traced = vtrace(batch, input("log_probs"), values, next, {0.9, 0.95, 1.5, 0.8});
  const auto results =
      bench.run({generalized_advantages(batch, values, next, 0.9, 0.8).advantages, traced.targets,
                 traced.advantages, vtrace(batch, batch.log_probs, values, next, {0.9}).targets,
                 generalized_advantages(batch, values, next, 0.9, 1).targets});
  EXPECT_LT(worst_error(results[0], tensor_from(record["gae_advantages"]).values()), 2e-6);
  EXPECT_LT(worst_error(results[1], tensor_from(record["vtrace_targets"]).values()), 2e-6);
  EXPECT_LT(worst_error(results[2], tensor_from(record["vtrace_advantages"]).values()), 2e-6);
  EXPECT_LT(worst_error(results[3], results[4]), 2e-6) << "on policy, V-trace is the n-step return";
}

TEST(Standardize, GivesZerosForOneValueOrEqualOnes) {
  Workbench bench;
  const auto results = bench.run({standardize(bench.feed({1}, {3})),
                                  standardize(bench.feed({7}, Values(7, 1234.567))),
                                  standardize(bench.feed({3}, {1, 3, 5}))});
  EXPECT_THAT(results, testing::ElementsAre(Values{0}, Values(7, 0), Values{-1, 0, 1}));
}

TEST(ExplainedVariance, IgnoresAnOffsetAndStaysFinite) {
  Workbench bench;
  const Expr targets = bench.feed({3}, {1, 3, 5});  // their squares about the mean sum to 8
  const auto of = [&](const Values& values) {
    return explained_variance(bench.feed({3}, values), targets);
  };
  const auto results = bench.run({of({11, 13, 15}), of({2, 3, 4}), of({7, 7, 7}), of({50, 3, -50}),
                                  explained_variance(targets, bench.feed({3}, Values(3, 0.1)))});
  EXPECT_THAT(results, testing::ElementsAre(Values{1}, Values{1 - 2.0 / 8}, Values{0}, Values{-1},
                                            Values{0}));
}

TEST(Moments, MergeToThoseOfAllRows) {
  Moments total(1);
  for (const Values& part : {Values{2, 4, 4}, Values{4}, Values{5, 5, 7, 9}}) {
    Moments moments;
    moments.measure(HostTensor::from_values({DType::f32, {std::ssize(part), 1}}, part),
                    std::ssize(part));
    total.merge(moments);
  }
  EXPECT_NEAR(total.mean[0], 5, 1e-12);
  EXPECT_NEAR(total.squares[0] / total.count, 4, 1e-12);
  EXPECT_EQ(total.low[0], 2);
  EXPECT_EQ(total.high[0], 9);
}

// Bytes take a way of their own, in blocks of pixels and of rows.
TEST(Moments, OfBytesAreThoseOfTheSameNumbersAsReals) {
  Random random(3);
  for (const Shape& shape : {Shape{1, 3}, Shape{5, 1100}, Shape{40'000, 2}}) {
    Values values(shape[0] * shape[1]);
    for (double& value : values) value = random.below(10) == 0 ? random.below(256) : 255;
    values[0] = 0;  // the farthest from the rest
    Moments bytes, reals;
    bytes.measure(HostTensor::from_values({DType::u8, shape}, values), shape[0]);
    reals.measure(HostTensor::from_values({DType::f32, shape}, values), shape[0]);
    EXPECT_TRUE(bytes.mean == reals.mean && bytes.squares == reals.squares);
    EXPECT_TRUE(bytes.low == reals.low && bytes.high == reals.high);
  }
}

}  // namespace
}  // namespace troupe::test
