#include <gmock/gmock.h>

#include <cstdlib>
#include <new>

#include "cpu/cpu_device.h"
#include "support/allocations.h"
#include "support/graphs.h"
#include "support/op_cases.h"

namespace troupe::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Phases, AReadSeesEarlierWritesOnlyWhateverTheOrderOfOutputs) {
  for (const bool reversed : {false, true}) {
    Workbench bench;
    const auto total = [&] { return bench.variable("a", {5}) + bench.variable("b", {0}); };
    const Expr before = total();
    bench.trace.assign(bench.variable("b", {0}), bench.feed({1}, {10}));
    const Expr same_phase = 1 * total();
    bench.trace.next_phase();
    const Expr after = total();

    std::vector<Expr> outputs{before, same_phase, after};
    if (reversed) std::ranges::reverse(outputs);
    std::vector<Values> results = bench.run(outputs);
    if (reversed) std::ranges::reverse(results);
    EXPECT_THAT(results, ElementsAre(Values{5}, Values{5}, Values{15}));
  }
}

TEST(Phases, AReadKeepsItsValueInLaterPhases) {
  Workbench bench;
  const Expr early = bench.variable("b", {1, 2});
  const Expr part = slice(early, 0, 1, 1);
  bench.trace.assign(early, early * 10);
  bench.trace.next_phase();
  EXPECT_THAT(bench.run({early, part + 0, bench.variable("b", {1, 2})}),
              ElementsAre(Values{1, 2}, Values{2}, Values{10, 20}));
}

TEST(Phases, TwoVariablesSwapInOnePhase) {
  Workbench bench;
  const Expr a = bench.variable("a", {1});
  const Expr b = bench.variable("b", {2});
  bench.trace.assign(a, b);
  bench.trace.assign(b, a + 0);
  bench.run({});
  EXPECT_EQ(bench.stored("a"), Values{2});
  EXPECT_EQ(bench.stored("b"), Values{1});
}

TEST(Phases, RefuseTwoWritesToOneVariable) {
  Workbench bench;
  const Expr a = bench.variable("a", {1});
  bench.trace.assign(a, a + 1);
  bench.trace.assign(a, a + 2);
  EXPECT_THAT(error_of([&] { bench.run({}); }), HasSubstr("twice"));
}

/// Random programs over three variables against plain arithmetic, which puts the reuse of memory,
/// stale reads and writes in place to the test together.
TEST(Phases, RandomProgramsAgreeWithPlainArithmetic) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Workbench bench;
    Values variables{1, 2, 3};
    const auto read = [&](int i) { return bench.variable(std::to_string(i), {i + 1.0}); };
    std::vector<std::pair<Expr, double>> known{{bench.feed({1}, {4}), 4}};
    const auto any = [&] { return known[random.below(static_cast<int>(known.size()))]; };
    for (int phase = 0; phase < 4; ++phase, bench.trace.next_phase()) {
      Values written = variables;
      for (int i = 0; i < 3; ++i) {
        known.emplace_back(reshape(reshape(read(i), {}), {1}), variables[i]);
        const auto [x, x_value] = any();
        const auto [y, y_value] = any();
        known.emplace_back(x - 2 * y, x_value - 2 * y_value);
        if (random.below(2) == 0) continue;
        const auto [value, number] = random.below(2) == 0 ? any() : known.back();
        bench.trace.assign(read(i), value);
        written[i] = number;
      }
      variables = written;
    }
    const auto [output, expected] = any();
    ASSERT_EQ(bench.value_of(output), Values{expected}) << "seed " << seed;
    for (int i = 0; i < 3; ++i) {
      ASSERT_EQ(bench.stored(std::to_string(i)), Values{variables[i]}) << "seed " << seed;
    }
  }
}

TEST(Gradients, AddUpOverUsesAndStopAtStopGradientAndAtPhases) {
  Workbench bench;
  const Expr earlier = square(bench.variable("x", {3}));
  bench.trace.next_phase();
  const Expr x = bench.variable("x", {3});
  const Expr unrelated = bench.variable("y", {1});
  // d/dx of x^2 + 5x + c x with c = 3, and 9x: 6 + 5 + 3 + 9.
  const Expr loss = sum(x * x + 5 * x + stop_gradient(x) * x + earlier * x);
  const std::vector<Expr> found = gradients(bench.trace, loss, {x, unrelated});
  EXPECT_FALSE(found[1]);
  EXPECT_EQ(bench.value_of(found[0]), Values{23});
}

TEST(Gradients, NameAnOpThatHasNoneUnlessItIsCutOff) {
  Workbench bench;
  const Expr x = bench.variable("x", {1, 2});
  EXPECT_THAT(error_of([&] { gradients(bench.trace, sum(reverse_scan(x, x)), {x}); }),
              HasSubstr("op reverse_scan has no gradient"));
  // The scan of (1, 2) with the factors (1, 2) is (1 + 1 * 2, 2).
  const Expr fixed = stop_gradient(x);
  EXPECT_EQ(bench.value_of(gradients(bench.trace, sum(x * reverse_scan(fixed, fixed)), {x})[0]),
            (Values{3, 2}));
}

TEST(Broadcasting, StretchesOneOperandButNeverBoth) {
  Workbench bench;
  const Expr row = bench.feed({2}, {1, 2});
  const Expr column = bench.feed({2, 1}, {10, 20});
  const Expr matrix = bench.feed({2, 2}, {0, 0, 100, 100});
  EXPECT_THAT(error_of([&] { row + column; }), AllOf(HasSubstr("f32[2]"), HasSubstr("f32[2, 1]")));
  EXPECT_EQ(bench.value_of(matrix + row + column), (Values{11, 12, 121, 122}));
}

TEST(Plans, ReuseMemoryAndDropWhatIsNotNeeded) {
  Workbench bench;
  Expr x = bench.feed({1024}, Values(1024, 1));
  exp(x);
  for (int i = 0; i < 50; ++i) x = tanh(x);
  const Lowered lowered = lower(bench.trace, {x});
  EXPECT_EQ(lowered.phases[0].size(), 50U);
  EXPECT_EQ(lowered.arena_bytes, 4U * 4096);  // the input, the output, and two that take turns
}

TEST(Plans, AllocateNothingWhileTheyRun) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer has its own operator new, which this test cannot count";
#endif
  for (const OpCase& op_case : op_cases()) {
    const std::size_t at_first = allocations_so_far();
    Workbench bench;
    const Signature& signature = ops_for().at(op_case.op).signature;
    std::vector<Expr> inputs;
    for (HostTensor& tensor : op_case.make_inputs(DType::f32)) {
      const bool written = signature.returns_void() && signature.inputs[inputs.size()].in_place;
      const auto zeros = [](std::span<float> to, const Shape&, Random&) {
        std::ranges::fill(to, 0);
      };
      inputs.push_back(written ? bench.trace.variable(std::to_string(inputs.size()),
                                                      tensor.type.shape, zeros, true)
                               : bench.feed(std::move(tensor)));
    }
    const Expr result = bench.trace.call(op_case.op, inputs, op_case.attributes);
    bench.run(signature.returns_void() ? std::vector<Expr>{} : std::vector{result});
    const std::size_t before = allocations_so_far();
    ASSERT_GT(before, at_first);
    bench.plan().run();
    EXPECT_EQ(allocations_so_far(), before) << op_case.label();
  }
}

TEST(Plans, AreAbandonedBetweenKernelsOnlyWhileThatIsAllowed) {
  CpuDevice device;
  std::atomic<bool> halt{false};
  int runs = 0;
  const Launch launch{.kernel = {[&](const Operands&) { halt = ++runs >= 2; }}};
  const auto program = device.record({launch, launch, launch});
  device.abandon_work_on(&halt);
  program();
  EXPECT_EQ(runs, 2);
  device.abandon_work_on(nullptr);
  program();
  EXPECT_EQ(runs, 5);
}

TEST(Plans, LeaveTheCallersFloatingPointModeAlone) {
  Workbench bench;
  bench.value_of(tanh(bench.feed({1}, {1})));
  volatile float tiny = 1e-38F;
  EXPECT_GT(tiny / 1000, 0);
}

}  // namespace
}  // namespace troupe::test
