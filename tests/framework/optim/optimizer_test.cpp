#include "optimizer.h"

#include <gmock/gmock.h>

#include "config_reader.h"
#include "support/graphs.h"

namespace troupe::test {
namespace {

/// Adds an update of the named variables, with the given gradients, and gives the norm.
Expr add_update(Workbench& bench, const std::string& settings,
                const std::vector<std::pair<std::string, Expr>>& updates) {
  ConfigReader reader(Config::parse(settings, "optimizer"));
  const Optimizer optimizer(reader.root(), {"rmsprop", 1, 0});
  reader.reject_leftovers();
  std::vector<Optimizer::Target> variables;
  for (const auto& [name, gradient] : updates) {
    variables.push_back({&bench.layout.at(name)});
    bench.trace.assign(
        bench.trace.state(Layout::kGradients, variables.back().variable->offset, gradient.shape()),
        gradient);
  }
  bench.trace.next_phase();
  return optimizer.apply(
      bench.trace, variables,
      [&](const Schedule& rate) { return bench.trace.constant({}, {rate.to}); }, "optimizer");
}

// rms starts at 1: 0.9 + 0.1 (4, 16) = (1.3, 2.5), and the step is 2 g / sqrt(rms + 1).
// Then 0.9 (1.3, 2.5) + 0.1 (9, 36) = (2.07, 5.85).
TEST(RmsProp, FollowsTensorFlowByDefault) {
  Workbench bench;
  bench.variable("w", {1, 2});
  const Expr gradient = bench.feed({2}, {2, 4});
  add_update(bench, R"({"learning_rate": 2, "decay": 0.9, "epsilon": 1})", {{"w", gradient}});
  bench.run({});
  EXPECT_LT(worst_error(bench.stored("w/rms"), {1.3, 2.5}), 1e-6);
  EXPECT_LT(worst_error(bench.stored("w/momentum"), {2.6375219, 4.2761799}), 1e-6);
  EXPECT_LT(worst_error(bench.stored("w"), {-1.6375219, -2.2761799}), 1e-6);
  bench.fed(gradient) = HostTensor::from_values(gradient.type(), Values{3, 6});
  bench.run({});
  EXPECT_LT(worst_error(bench.stored("w/rms"), {2.07, 5.85}), 1e-6);
  EXPECT_LT(worst_error(bench.stored("w"), {-5.0619028, -6.8611442}), 1e-6);
}

// The norms are 5 and 12, and 13 together.
TEST(Clipping, IsGlobalOrForEachVariable) {
  for (const bool global : {true, false}) {
    Workbench bench;
    bench.variable("a", {0, 0});
    bench.variable("b", {0});
    const Expr norm =
        add_update(bench,
                   global ? R"({"type": "sgd", "clip_norm": 6.5})"
                          : R"({"type": "sgd", "clip_norm": 6.5, "clip": "per_variable"})",
                   {{"a", bench.feed({2}, {3, 4})}, {"b", bench.feed({1}, {12})}});
    EXPECT_EQ(bench.value_of(norm), Values{13});
    EXPECT_LT(worst_error(bench.stored("a"), global ? Values{-1.5, -2} : Values{-3, -4}), 1e-6);
    EXPECT_LT(worst_error(bench.stored("b"), Values{global ? -6 : -6.5}), 1e-6);
  }
}

TEST(Appliers, LeaveAFrozenVariableAndItsSlotsAlone) {
  Workbench bench;
  for (const char* name : {"before", "frozen", "after"}) bench.variable(name, {7});
  bench.layout.slot(bench.layout.at("frozen"), "rms", 1);
  const Expr gradient = bench.feed({1}, {3});
  add_update(bench, "{}", {{"before", gradient}, {"after", gradient}});
  bench.run({});
  EXPECT_EQ(bench.stored("frozen"), Values{7});
  EXPECT_EQ(bench.stored("frozen/rms"), Values{1});
  EXPECT_LT(bench.stored("before")[0], 7);
  EXPECT_EQ(bench.stored("after"), bench.stored("before"));
}

// With a steady gradient the variance cancels to 0, and rounding can take it below.
TEST(RmsProp, CenteredStaysFiniteUnderASteadyGradient) {
  Workbench bench;
  bench.variable("w", {0, 0, 0});
  add_update(bench, R"({"centered": true, "decay": 0.5})",
             {{"w", bench.feed({3}, {0.1, 0.7, 123.456})}});
  for (int i = 0; i < 100; ++i) bench.run({});
  EXPECT_THAT(bench.stored("w"), testing::Each(testing::Lt(0)));
}

}  // namespace
}  // namespace troupe::test
