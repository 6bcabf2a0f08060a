#include <gmock/gmock.h>

#include <cmath>

#include "cpu/instruction_set.h"
#include "support/graphs.h"
#include "troupe/distribution.h"
#include "troupe/layers.h"

namespace troupe::test {
namespace {

TEST(Categorical, StaysFiniteWhenAProbabilityUnderflows) {
  Workbench bench;
  const Expr logits = bench.feed({1, 2}, {0, -200});
  const auto policy = categorical(logits, {2});
  const Expr log_prob = policy->log_prob(bench.feed({1, 1}, {1}, DType::i32));
  const Expr gradient = gradients(bench.trace, sum(log_prob + policy->entropy()), {logits})[0];
  // The gradient of log p[1] is one_hot(1) - p, and that of the entropy vanishes with p[1].
  EXPECT_THAT(bench.run({log_prob, policy->entropy(), gradient}),
              testing::ElementsAre(Values{-200}, Values{0}, Values{-1, 1}));
}

TEST(Categorical, GivesAMaskedActionNoChanceAtAll) {
  for (const std::string& set : usable_instruction_sets()) {
    Workbench bench(ops_for(set));
    const Expr logits = bench.feed({3}, {5, 0, 0});
    const auto policy = categorical(broadcast_to(logits, {3, 3}), {3},
                                    broadcast_to(bench.feed({3}, {0, 1, 1}), {3, 3}));
    const Expr probabilities = exp(policy->log_prob(bench.feed({3, 1}, {0, 1, 2}, DType::i32)));
    const Expr extremes =
        choose(broadcast_to(probabilities, {2, 3}), bench.feed({2}, {0, 1 - 0x1p-24}));
    const Expr gradient = gradients(bench.trace, sum(policy->entropy()), {logits})[0];
    const auto results =
        bench.run({probabilities, policy->entropy(), policy->mode(), extremes, gradient});
    EXPECT_EQ(results[0][0], 0) << set;
    EXPECT_LT(worst_error(results[0], {0, 0.5, 0.5}), 1e-6) << set;
    EXPECT_NEAR(results[1][0], std::log(2), 1e-6) << set;
    EXPECT_EQ(results[2], (Values{1, 1, 1})) << set;
    EXPECT_EQ(results[3], (Values{1, 2})) << set;
    EXPECT_LT(worst_error(results[4], {0, 0, 0}), 1e-6) << set;
  }
}

TEST(Categorical, NeverChoosesAMaskedLastActionWhenTheTotalRoundsLow) {
  Workbench bench;
  EXPECT_EQ(
      bench.value_of(choose(bench.feed({1, 3}, {0.5, 0.4999, 0}), bench.feed({1}, {0.99999}))),
      Values{1});
}

TEST(Categorical, SamplesEachPartWithItsProbabilities) {
  Workbench bench;
  const Values probabilities{0.2, 0.8, 0.6, 0.4, 0.1, 0.3, 0.6};
  const Expr logits = broadcast_to(log(bench.feed({7}, probabilities)), {20000, 7});
  const Expr actions = categorical(logits, {2, 2, 3})->sample();
  const Expr both =
      cast(slice(actions, 1, 0, 1), DType::f32) * cast(slice(actions, 1, 1, 1), DType::f32);
  const auto results = bench.run({mean(one_hot(actions, 3), 0), mean(both)});
  // Five standard errors of a share of 20,000.
  EXPECT_LT(worst_error(results[0], {0.2, 0.8, 0, 0.6, 0.4, 0, 0.1, 0.3, 0.6}), 0.018);
  EXPECT_NEAR(results[1][0], 0.8 * 0.4, 0.018);
}

TEST(Gaussian, SamplesWithItsMeanAndDeviation) {
  Workbench bench;
  const Expr samples =
      gaussian(broadcast_to(bench.feed({1}, {3}), {20000, 1}), log(bench.feed({1}, {0.5})))
          ->sample();
  const auto results = bench.run({mean(samples), mean(square(samples - 3))});
  EXPECT_NEAR(results[0][0], 3, 0.018);
  EXPECT_NEAR(results[1][0], 0.25, 0.013);
}

TEST(Initializers, OrthogonalHasOrthonormalRowsOrColumnsTimesTheGain) {
  for (const bool tall : {true, false}) {
    Workbench bench;
    const Expr w =
        bench.trace.variable("w", tall ? Shape{37, 3} : Shape{3, 37}, orthogonal(2), true);
    EXPECT_LT(worst_error(bench.value_of(matmul(w, w, tall, !tall)), {4, 0, 0, 0, 4, 0, 0, 0, 4}),
              1e-5);
  }
}

TEST(Initializers, AMatrixTooLargeToFactoriseKeepsTheVariance) {
  Workbench bench;
  const Expr w = bench.trace.variable("w", {1024, 1100}, orthogonal(2), true);
  EXPECT_NEAR(bench.value_of(sum_squares(w))[0] / 1024, 4, 0.03);  // five standard errors
}

TEST(Layout, FindsVariablesAndSlotsAgain) {
  Layout layout;
  const Variable& weights = layout.declare({"w", {3}});
  EXPECT_EQ(&layout.declare({"w", {3}}), &weights);
  EXPECT_THAT(error_of([&] {
                layout.declare({"w", {4}});
              }),
              testing::HasSubstr("[3] but is used as [4]"));
  const Slot& slot = layout.slot(weights, "rms", 1);
  EXPECT_EQ(slot.name, "w/rms");
  EXPECT_EQ(&layout.slot(weights, "rms", 1), &slot);
  EXPECT_EQ(layout.parameters(), 3);
}

}  // namespace
}  // namespace troupe::test
