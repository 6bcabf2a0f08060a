#include "support/op_cases.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "cpu/instruction_set.h"
#include "dealer.h"
#include "support/graphs.h"
#include "support/vectors.h"

namespace troupe::test {
namespace {

Values kernel_results(const std::string& instruction_set, const OpCase& op_case, DType real) {
  BoundCase bound(ops_for(instruction_set), op_case, real);
  bound.run();
  return bound.results();
}

TEST(OpCases, CoverEveryOp) {
  std::set<std::string> covered;
  for (const OpCase& op_case : op_cases()) covered.insert(op_case.op);
  for (const auto& [name, op] : ops_for().all()) {
    EXPECT_TRUE(covered.contains(name)) << name;
    EXPECT_TRUE(!op.kernels.empty() || op.view) << name;
  }
}

// The f64 kernels work one element at a time with the standard library's functions.
TEST(OpCases, EveryInstructionSetAgreesWithDoublePrecision) {
  for (const OpCase& op_case : op_cases()) {
    const RegisteredOp& op = ops_for().at(op_case.op);
    if (op.kernels.empty()) continue;
    const bool has_f64 = op.def.signature.find("f32") == std::string::npos;
    const Values expected = kernel_results("baseline", op_case, has_f64 ? DType::f64 : DType::f32);
    for (const std::string& set : usable_instruction_sets()) {
      // A large case sums thousands of terms, each with a rounding error near 1e-7.
      EXPECT_LT(worst_error(kernel_results(set, op_case, DType::f32), expected),
                op_case.large ? 5e-4 : 1e-5)
          << op_case.label() << " with " << set;
    }
  }
}

// A unit lies in a given minibatch with the chance size / units. Over 3,000 epochs, 0.04 is more
// than four deviations of its share.
TEST(Dealing, UsesEveryUnitOnceAnEpochAndFavoursNone) {
  constexpr int kEpochs = 3000;
  for (const auto& [units, size] : {std::pair(37, 7), {16, 4}, {5, 5}, {9, 1}, {11, 6}}) {
    const math::Dealer dealer({{"units", units}, {"size", size}, {"steps", 1}, {"envs", 1}});
    const int last = (units - 1) / size;
    Values in_first(units), in_last(units);
    for (int epoch = 0; epoch < kEpochs; ++epoch) {
      std::set<int> dealt;
      for (int place = 0; place < units; ++place) {
        const int unit = dealer.unit(Random(epoch), place / size, place % size);
        dealt.insert(unit);
        if (place < size) in_first.at(unit) += 1.0 / kEpochs;
        if (place / size == last) in_last.at(unit) += 1.0 / kEpochs;
      }
      ASSERT_EQ(std::ssize(dealt), units);
    }
    EXPECT_THAT(in_first, testing::Each(testing::DoubleNear(1.0 * size / units, 0.04)));
    EXPECT_THAT(in_last, testing::Each(testing::DoubleNear(1 - 1.0 * last * size / units, 0.04)));
  }
}

TEST(OpCases, ProductsAgreeWithTheirDefinition) {
  for (const OpCase& op_case : op_cases()) {
    if (op_case.op != "matmul") continue;
    const std::vector<HostTensor> inputs = op_case.make_inputs(DType::f64);
    const bool flip_a = op_case.attributes.integer("transpose_a") != 0;
    const bool flip_b = op_case.attributes.integer("transpose_b") != 0;
    const std::int64_t rows = inputs[0].type.shape[flip_a ? 1 : 0];
    const std::int64_t depth = inputs[0].type.shape[flip_a ? 0 : 1];
    const std::int64_t columns = inputs[1].type.shape[flip_b ? 0 : 1];
    const double* a = inputs[0].as<double>().data();
    const double* b = inputs[1].as<double>().data();
    const Values actual = kernel_results("", op_case, DType::f32);
    for (std::int64_t at = 0; at < rows * columns; at += 11) {
      const auto [i, j] = std::div(at, columns);
      double expected = 0;
      for (std::int64_t k = 0; k < depth; ++k) {
        expected +=
            a[flip_a ? k * rows + i : i * depth + k] * b[flip_b ? j * depth + k : k * columns + j];
      }
      ASSERT_NEAR(actual[at], expected, 1e-4) << op_case.label() << " at " << i << ", " << j;
    }
  }
}

TEST(OpCases, StandardizedPixelsAgreeWithTheirDefinition) {
  const OpCase& op_case = *std::ranges::find(op_cases(), "standardize_pixels", &OpCase::op);
  const std::vector<HostTensor> inputs = op_case.make_inputs(DType::f32);
  const Values pixels = inputs[0].values(), means = inputs[1].values(),
               factors = inputs[2].values();
  const Values actual = kernel_results("", op_case, DType::f32);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const std::size_t column = i % means.size();
    ASSERT_NEAR(actual[i], std::clamp((pixels[i] - means[column]) * factors[column], -10.0, 10.0),
                1e-5);
  }
}

/// Which kernel runs depends on the data, so no result may.
TEST(OpCases, SkippingZerosChangesNoBit) {
  Random random(3);
  HostTensor left({DType::f32, {40, 150}}), right({DType::f32, {150, 128}});
  for (float& x : right.as<float>()) x = static_cast<float>(random.uniform(-1, 1));
  for (std::size_t i = 0; float& x : left.as<float>())
    x = i++ < 20 * 150UL && random.uniform(0, 1) < 0.8 ? 0
                                                       : static_cast<float>(random.uniform(-1, 1));
  for (const std::string& set : usable_instruction_sets()) {
    Workbench bench(ops_for(set));
    const Expr a = bench.feed(left), b = bench.feed(right);
    const Expr sparse = slice(a, 0, 0, 20), dense = slice(a, 0, 20, 20);
    const Expr mixed = concat({dense, dense, dense, dense, dense, dense, dense, dense, sparse}, 0);
    const std::vector<Values> results =
        bench.run({matmul(sparse, b), slice(matmul(mixed, b), 0, 160, 20),
                   matmul(swap_axes(sparse, 0), b, true),
                   slice(matmul(swap_axes(mixed, 0), b, true), 0, 160, 20)});
    EXPECT_EQ(results[0], results[1]) << set;
    EXPECT_EQ(results[2], results[3]) << set;
  }
}

/// Images are worked on several at a time; each must come out as it does alone.
TEST(OpCases, ConvolutionsKeepImagesApart) {
  for (const OpCase& op_case : op_cases()) {
    if (op_case.op != "conv2d" || !op_case.large) continue;
    Workbench bench;
    std::vector<Expr> inputs;
    for (HostTensor& tensor : op_case.make_inputs(DType::f32))
      inputs.push_back(bench.feed(std::move(tensor)));
    std::vector<Expr> alone;
    for (std::int64_t i = 0; i < inputs[0].size(0); ++i) {
      alone.push_back(bench.trace.call("conv2d", {slice(inputs[0], 0, i, 1), inputs[1], inputs[2]},
                                       op_case.attributes));
    }
    const std::vector<Expr> sources(inputs.begin() + (inputs[0].dtype() == DType::u8 ? 1 : 0),
                                    inputs.end());
    std::vector<Expr> outputs;
    for (const Expr& result :
         {bench.trace.call("conv2d", inputs, op_case.attributes), concat(alone, 0)}) {
      std::vector<Expr> all{reshape(result, {-1})};
      for (const Expr& gradient : gradients(bench.trace, sum(result) / 100, sources)) {
        all.push_back(reshape(gradient, {-1}));
      }
      outputs.push_back(concat(all, 0));
    }
    const std::vector<Values> results = bench.run(outputs);
    EXPECT_LT(worst_error(results[0], results[1]), 1e-4) << op_case.label();
  }
}

void check_gradients(const OpCase& op_case) {
  Workbench bench;
  std::vector<Expr> inputs;
  std::vector<Expr> sources;
  for (HostTensor& tensor : op_case.make_inputs(DType::f64)) {
    inputs.push_back(bench.feed(std::move(tensor)));
    if (op_case.inputs[inputs.size() - 1].differentiable) sources.push_back(inputs.back());
  }
  const Expr result = bench.trace.call(op_case.op, inputs, op_case.attributes);
  if (result.dtype() != DType::f64) return;
  const Expr loss =
      sum(result * bench.feed(OpCase{"", {{result.shape()}}}.make_inputs(DType::f64)[0]));
  std::vector<Expr> outputs = gradients(bench.trace, loss, sources);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!outputs[i]) outputs[i] = 0 * sources[i];
  }
  outputs.push_back(loss);

  constexpr double kStep = 1e-6;
  const std::vector<Values> derived = bench.run(outputs);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    Values measured;
    for (double& x : bench.fed(sources[i]).as<double>()) {
      const auto loss_at = [&, middle = x](double shift) {
        x = middle + shift;
        const double value = bench.run(outputs).back()[0];
        x = middle;
        return value;
      };
      measured.push_back((loss_at(kStep) - loss_at(-kStep)) / (2 * kStep));
    }
    EXPECT_LT(worst_error(derived[i], measured), 1e-6) << op_case.label() << ", input " << i;
  }
}

TEST(OpCases, GradientsAgreeWithFiniteDifferences) {
  for (const OpCase& op_case : op_cases()) {
    const bool checkable = ops_for().at(op_case.op).def.gradient != nullptr && !op_case.large;
    const bool is_derivative = op_case.op != "stop_gradient" && op_case.op != "sign";
    if (checkable && is_derivative) check_gradients(op_case);
  }
}

TEST(OpCases, ConvolutionGradientsHoldForEveryWindow) {
  for (int size = 1; size <= 5; ++size) {
    for (int stride = 1; stride <= 4; ++stride) {
      for (int padding = 0; padding < size; ++padding) {
        check_gradients({"conv2d",
                         {{{1, 7, 5, 2}}, {{size, size, 2, 2}}, {{2}}},
                         {{"stride", stride}, {"padding", padding}, {"activation", "identity"}}});
      }
    }
  }
}

Attributes attributes_from(const Json& record) {
  Attributes::Map values;
  for (auto entry = record.begin(); entry != record.end(); ++entry) {
    if (entry->is_string()) values[entry.key()] = entry->get<std::string>();
    if (entry->is_number()) values[entry.key()] = entry->get<std::int64_t>();
  }
  return Attributes(values);
}

TEST(Ops, ValuesAndGradientsAgreeWithPyTorch) {
  const Json records = recorded("pytorch")["ops"];
  ASSERT_GT(records.size(), 30U);
  for (const Json& record : records) {
    Workbench bench;
    std::vector<Expr> inputs;
    std::vector<Expr> sources;
    std::vector<Values> expected;
    for (const Json& input : record["inputs"]) {
      const Json& gradient = record["gradients"][inputs.size()];
      inputs.push_back(bench.feed(tensor_from(input)));
      if (gradient.is_null()) continue;
      sources.push_back(inputs.back());
      expected.push_back(tensor_from(gradient).values());
    }
    const Expr result = bench.trace.call(record["op"].get<std::string>(), inputs,
                                         attributes_from(record["attributes"]));
    const Expr loss = sum(cast(result, DType::f32) * bench.feed(tensor_from(record["arriving"])));
    std::vector<Expr> outputs = gradients(bench.trace, loss, sources);
    outputs.push_back(result);
    expected.push_back(tensor_from(record["output"]).values());

    EXPECT_EQ(result.type(), tensor_from(record["output"]).type) << record["op"];
    const std::vector<Values> actual = bench.run(outputs);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_LT(worst_error(actual[i], expected[i]), 5e-6) << record["op"] << ", result " << i;
    }
  }
}

// Otherwise a diverged network could act on as if it were sound.
TEST(Ops, ActivationsPassNanOn) {
  for (const std::string& set : usable_instruction_sets()) {
    Workbench bench(ops_for(set));
    const Expr x = bench.feed({1}, {NAN});
    for (const Values& y :
         bench.run({tanh(x), relu(x), elu(x), sigmoid(x), exp(x), clamp(x, 0, 1)})) {
      EXPECT_TRUE(std::isnan(y[0])) << set;
    }
  }
}

TEST(Ops, TanhIsCloseAtEveryScaleAndEndsAtExactlyOne) {
  Values sizes{0, 20, 1e30, 1e-30F};
  while (sizes.back() < 8.2) {
    const auto last = static_cast<float>(sizes.back());
    sizes.push_back(last < 7 ? last * 1.001F : std::nextafter(last + 1e-6F, 9.0F));
  }
  for (const std::string& set : usable_instruction_sets()) {
    Workbench bench(ops_for(set));
    const Expr x = bench.feed({std::ssize(sizes)}, sizes);
    const std::vector<Values> y = bench.run({tanh(x), -tanh(-x)});
    EXPECT_TRUE(y[0] == y[1]) << set;
    EXPECT_EQ(y[0][1], 1) << set;
    EXPECT_EQ(std::ranges::max(y[0]), 1) << set;
    for (std::size_t i = 0; i < sizes.size(); ++i)
      ASSERT_NEAR(y[0][i], std::tanh(sizes[i]), 4e-7 * std::tanh(sizes[i])) << set << sizes[i];
  }
}

TEST(Ops, RandomNumbersHaveTheirMomentsAndDifferByCallAndRun) {
  Workbench bench;
  const Expr u = bench.trace.random_uniform({40000});
  const Expr n = bench.trace.random_normal({40000});
  const std::vector<Expr> outputs{
      mean(u),         mean(square(u)),         mean(n),
      mean(square(n)), mean(square(square(n))), mean(n * bench.trace.random_normal({40000}))};
  const std::vector<Values> first = bench.run(outputs);
  // Each mean of 40,000 has a standard error of its term's deviation / 200; these allow five.
  const std::vector<std::pair<double, double>> expected{{0.5, 0.29}, {1.0 / 3, 0.3}, {0, 1},
                                                        {1, 1.42},   {3, 9.8},       {0, 1}};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(first[i][0], expected[i].first, 5 * expected[i].second / 200) << i;
  }
  EXPECT_NE(bench.run(outputs), first);
}

}  // namespace
}  // namespace troupe::test
