#include <gmock/gmock.h>

#include "cpu/instruction_set.h"
#include "support/op_cases.h"
#include "support/rig.h"
#include "troupe/layers.h"

namespace troupe::test {
namespace {

std::vector<Expr> feed_random(Workbench& bench, const std::vector<OpCase::Input>& inputs) {
  std::vector<Expr> fed;
  for (HostTensor& tensor : OpCase{"", inputs}.make_inputs(DType::f32))
    fed.push_back(bench.feed(std::move(tensor)));
  return fed;
}

// Sums of signs are whole numbers, which floats hold exactly.
TEST(BinaryLayers, XnorGivesTheBitsOfTheFloatConvolution) {
  struct Sizes {
    std::int64_t channels, size, filters, stride, padding;
  };
  for (const std::string& set : usable_instruction_sets()) {
    for (const auto& [channels, size, filters, stride, padding] : {Sizes{1, 3, 1, 1, 1},
                                                                   {15, 2, 33, 2, 0},
                                                                   {16, 3, 64, 1, 2},
                                                                   {17, 5, 5, 3, 4},
                                                                   {128, 3, 130, 1, 1},
                                                                   {1100, 1, 3, 1, 0}}) {
      Workbench bench(ops_for(set));
      const std::vector<Expr> fed =
          feed_random(bench, {{{2, 5, 6, channels}}, {{size, size, channels, filters}}});
      bench.fed(fed[0]).as<float>()[0] = bench.fed(fed[1]).as<float>()[1] = 0;
      const Expr zeros = bench.trace.constant({DType::f32, {filters}}, {0});
      const Expr sums = conv2d(sign(fed[0]), sign(fed[1]), zeros, {stride, padding}, "identity");
      const Expr binarized = reshape(bench.trace.call("binarize", {fed[1]}, {}), {-1, filters});
      const std::vector<Values> results =
          bench.run({binary_conv2d(fed[0], fed[1], {stride, padding}, true),
                     reshape(sums, {-1, filters}) * abs(slice(binarized, 0, 0, 1))});
      EXPECT_EQ(results[0], results[1]) << set << " with " << channels << " channels";
    }
  }
}

TEST(BinaryLayers, CountsDoNotOverflowWhereEverySignDiffers) {
  for (const std::string& set : usable_instruction_sets()) {
    Workbench bench(ops_for(set));
    const Expr x = bench.feed({1, 70000}, Values(70000, -1));
    EXPECT_EQ(bench.value_of(binary_dense(x, bench.feed({70000, 1}, Values(70000, 0.5)), true)),
              Values{-35000})
        << set;
  }
}

// The signs are + - + +, since 0 counts as positive, and the scale is 2.25 / 4. With g the gradient
// of the binarized weights, that of a real one is scale [|w| <= 1] g + sign(w) mean(g sign(w)).
TEST(BinaryLayers, ValuesAndGradientsAreAsDerived) {
  constexpr double kScale = 0.5625;
  const auto derive = [](const Values& input, bool binary_input) {
    Workbench bench;
    const Expr x = bench.feed({1, 4}, input), weights = bench.feed({4, 1}, {0.5, -0.25, 0, 1.5});
    const Expr y = sum(binary_dense(x, weights, binary_input));
    std::vector<Expr> outputs = gradients(bench.trace, y, {x, weights});
    outputs.push_back(y);
    return bench.run(outputs);
  };
  EXPECT_THAT(
      derive({1, 2, -3, 0.5}, false),
      testing::ElementsAre(Values{kScale, -kScale, kScale, kScale},
                           Values{kScale - 0.875, 2 * kScale + 0.875, -3 * kScale - 0.875, -0.875},
                           Values{-3.5 * kScale}));
  EXPECT_THAT(derive({1, -2, 0, -0.5}, true),
              testing::ElementsAre(Values{kScale, 0, kScale, kScale},
                                   Values{kScale + 0.5, -kScale - 0.5, kScale + 0.5, 0.5},
                                   Values{2 * kScale}));
}

TEST(BinaryLayers, TheConvolutionsGradientsAreThoseOfItsParts) {
  for (const bool binary_input : {false, true}) {
    Workbench bench;
    const std::vector<Expr> fed =
        feed_random(bench, {{{2, 5, 4, 3}, -2, 2}, {{3, 3, 3, 5}, -1.3, 1.3}, {{2, 3, 2, 5}}});
    const Expr matrix = reshape(fed[1], {-1, 5});
    const Expr binarized = reshape(sign(matrix) * mean(abs(matrix), 0), fed[1].shape());
    const Expr zeros = bench.trace.constant({DType::f32, {5}}, {0});
    std::vector<Expr> outputs;
    for (const Expr& y :
         {binary_conv2d(fed[0], fed[1], {2, 1}, binary_input),
          conv2d(binary_input ? sign(fed[0]) : fed[0], binarized, zeros, {2, 1}, "identity")}) {
      const std::vector<Expr> found = gradients(bench.trace, sum(y * fed[2]), {fed[0], fed[1]});
      outputs.push_back(
          concat({reshape(y, {-1}), reshape(found[0], {-1}), reshape(found[1], {-1})}, 0));
    }
    const std::vector<Values> results = bench.run(outputs);
    EXPECT_LT(worst_error(results[0], results[1]), 1e-5);
  }
}

// The first row has the mean 4 and the variance 5.
TEST(LayerNorm, StandardisesEachRowAsAWhole) {
  Workbench bench;
  const Expr x = bench.feed({2, 2, 2}, {1, 3, 5, 7, 2, 2, 2, 2});
  const double unit = 1 / std::sqrt(5);
  EXPECT_LT(worst_error(bench.value_of(layer_norm(x, "norm")),
                        {-3 * unit, -unit, unit, 3 * unit, 0, 0, 0, 0}),
            1e-5);
}

TEST(BinaryLayers, OnlyTheirRealWeightsAreClipped) {
  for (const char* send : {"actors.send=rollouts", "actors.send=gradients"}) {
    Rig rig;
    rig.configure(
        "CartPole-v1", "a3c",
        {R"(network={"type": "layers", "layers": [{"type": "dense"}, {"type": "binary_dense"}], "activation": "tanh"})",
         R"(optimizer={"type": "adam", "learning_rate": 3})", send, kRaw});
    rig.start();
    rig.rounds();
    const auto largest = [saved = rig.learner->checkpoint()](const std::string& name) {
      return std::abs(
          std::ranges::max(saved.at(name).values(), {}, [](double x) { return std::abs(x); }));
    };
    EXPECT_EQ(largest("value/dense1/weights"), 1) << send;
    EXPECT_GT(largest("value/dense1/bias"), 2) << send;
    EXPECT_GT(largest("value/dense0/weights"), 2) << send;
  }
}

TEST(BinaryLayers, AnInputThatIsNeverNegativeIsRefused) {
  const auto refusal = [](const std::string& layers) {
    return error_of([&] {
      Rig().configure(
          "PaddleDuelSmall-v0", "a3c",
          {R"(network={"type": "layers", "layers": [)" + layers + "]}", "normalize.images=false"});
    });
  };
  const std::string conv = R"({"type": "binary_conv", "binary_input": true})";
  for (const std::string before :
       {"", R"({"type": "max_pool"},)", R"({"type": "conv"}, {"type": "max_pool"},)",
        R"({"type": "binary_conv", "activation": "sigmoid"},)",
        R"({"type": "layer_norm"}, {"type": "op", "op": "relu"},)"}) {
    EXPECT_THAT(refusal(before + conv), testing::HasSubstr("would see only +1")) << before;
    EXPECT_THAT(refusal(before + R"({"type": "binary_dense", "binary_input": true})"),
                testing::HasSubstr("would see only +1"))
        << before;
  }
  EXPECT_EQ(refusal(R"({"type": "conv"}, {"type": "layer_norm"}, )" + conv), "nothing was thrown");
}

}  // namespace
}  // namespace troupe::test
