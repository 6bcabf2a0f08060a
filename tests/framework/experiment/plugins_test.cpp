#include "plugins.h"
#include "op_check.h"
#include "support/plugin_test.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

using Plugins = PluginTest;

TEST_F(Plugins, EachFaultIsNamed) {
  const auto loading = [&](const std::string& file) {
    return shipped({"list", "envs", "--plugin", file});
  };
  EXPECT_THAT(loading(folder_ / "libabsent.so"), Exits(2, "No such file"));
  EXPECT_THAT(loading(source_path("README.md")), Exits(2, "invalid ELF header"));
  EXPECT_THAT(loading(plugin("flaw1")), Exits(2, "it has no entry point"));
  EXPECT_THAT(loading(plugin("flaw2")), Exits(2, "it was built for Troupe 0.0.1"));
  EXPECT_THAT(loading(plugin("flaw3")), Exits(2, "version 2 of the C interface"));
  EXPECT_THAT(loading(plugin("flaw4")), Exits(2, "has no describe"));
  for (const char* name : {"my_env", "my_agent", "my_op", "c_env"}) {
    const std::string copy = folder_ / (std::string(name) + "-copy.so");
    std::filesystem::copy_file(plugin(name), copy);
    EXPECT_THAT(shipped({"list", "ops", "--plugin", plugin(name), "--plugin", plugin(name)}),
                Exits(0, ""));
    EXPECT_THAT(shipped({"list", "ops", "--plugin", plugin(name), "--plugin", copy}),
                Exits(2, "already"));
  }
}

TEST_F(Plugins, ARunRemembersThemAndTheFlagStandsInForOneThatMoved) {
  const std::string first = folder_ / "libc_env.so";
  std::filesystem::copy_file(plugin("c_env"), first);
  Arguments arguments = train_arguments(run_, "Walk-v0", "a3c", {"stop.steps=100"});
  arguments.insert(arguments.end(), {"--plugin", first});
  ASSERT_THAT(shipped(arguments), Exits(0, ""));
  EXPECT_THAT(shipped({"eval", run_}), Exits(0, ""));
  std::filesystem::remove(first);
  EXPECT_THAT(shipped({"eval", run_}), Exits(2, "libc_env.so: No such file"));
  EXPECT_THAT(shipped({"eval", run_, "--plugin", plugin("c_env")}), Exits(0, ""));
}

TEST_F(Plugins, AnEnvironmentInCTakesOptionsAndResumesExactly) {
  EXPECT_THAT(shipped(with_plugin("c_env", "Walk-v0", "a3c", {"env.options.reach=99"})),
              Exits(2, "env.options.reach"));
  const auto arguments = [&](const std::string& stop) {
    return with_plugin("c_env", "Walk-v0", "a3c",
                       {"env.options.reach=3", "actors.sync=lockstep", stop});
  };
  ASSERT_THAT(shipped(arguments("stop.steps=4000")), Exits(0, ""));
  const NamedTensors unbroken = checkpoint().tensors;
  ASSERT_THAT(shipped(arguments("stop.steps=1000")), Exits(0, ""));
  ASSERT_THAT(shipped({"resume", run_, "--set", "stop.steps=4000"}), Exits(0, ""));
  EXPECT_TRUE(checkpoint().tensors == unbroken);
}

// Random play scores 22.
TEST_F(Plugins, TheManualsAgentLearnsUnderEverySchedule) {
  for (const std::string sync : {"lockstep", "pipelined", "async"}) {
    ASSERT_THAT(shipped(with_plugin("my_agent", "CartPole-v1", "my_agent",
                                    {"actors.sync=" + sync, "network.hidden=[32]", "stop.steps=1e6",
                                     "stop.mean_return=100"})),
                Exits(0, "reached stop.mean_return"));
  }
}

// x is [[-2, 3], [-4, -1]] and the slopes are [0.5, 0.25]; the loss is the sum of the output.
TEST_F(Plugins, TheManualsOpHasTheValuesAndGradientsOfPrelu) {
  Catalog catalog;
  load_plugin(plugin("my_op"), catalog);
  Workbench bench(*catalog.ops());
  const Expr x = bench.feed({2, 2}, {-2, 3, -4, -1});
  const Expr slopes = bench.feed({2}, {0.5, 0.25});
  const Expr y = x.graph().call("my_op", {x, slopes}, {});
  const std::vector<Expr> slopes_of_loss = gradients(bench.trace, sum(y), {x, slopes});
  EXPECT_EQ(bench.run({y, slopes_of_loss[0], slopes_of_loss[1]}),
            (std::vector<Values>{{-1, 3, -2, -0.25}, {0.5, 1, 0.5, 0.25}, {-6, -1}}));
}

TEST_F(Plugins, AGradientThatDisagreesWithItsKernelIsFound) {
  Catalog catalog;
  load_plugin(plugin("my_op"), catalog);
  const auto wrong_inputs = [&](const std::string& op, std::int64_t rows) {
    const TensorType x{DType::f32, {rows, 8}};
    return find_wrong_gradients(
        *catalog.ops(), catalog.ops()->at(op).def,
        {{x, op == "my_op" || op == "slip" ? TensorType{DType::f32, {8}} : x}, {}, x});
  };
  RegisteredOp slip = catalog.ops()->at("my_op");
  slip.def.name = slip.kernels[0].def.op = "slip";
  slip.def.gradient = [](const Backward& b, int input) { return input == 0 ? b.gradient : Expr(); };
  catalog.add_op(slip.def);
  catalog.add_kernel(slip.kernels[0].def);
  for (const std::int64_t rows : {1, 10, 10000}) {
    for (const char* sound : {"my_op", "maximum", "divide"}) {
      EXPECT_THAT(wrong_inputs(sound, rows), testing::IsEmpty()) << sound << rows;
    }
    EXPECT_THAT(wrong_inputs("slip", rows), testing::ElementsAre(0, 1)) << rows;
  }
}

TEST_F(Plugins, AnOpJoinsTilesByItsOwnRuleAndAWrongRuleIsFound) {
  Catalog catalog;
  load_plugin(plugin("my_op"), catalog);
  const OpRegistry& ops = *catalog.ops();
  const TensorType x{DType::f32, {4096, 256}}, slopes{DType::f32, {256}};
  Layout layout;
  Trace trace(ops, layout);
  const Expr y = trace.call("my_op", {trace.input("x", x), trace.input("slopes", slopes)}, {});
  const Lowered lowered = lower(trace, {y});
  EXPECT_NE(lowered.phases.at(0).at(0).region, nullptr);
  EXPECT_TRUE(row_split_agrees(ops, ops.at("my_op").def, {{x, slopes}, {}, x}));

  // Each row of a scan depends on those after it.
  Op scan = ops.at("reverse_scan").def;
  scan.row_split = [](const Call&) { return std::optional(RowSplit{{true, true}}); };
  EXPECT_FALSE(row_split_agrees(ops, scan, {{x, x}, {}, x}));
}

TEST_F(Plugins, AnOpIsALayerWhoseVariablesAreTrained) {
  const auto with_layer = [&](const std::string& layer) {
    return shipped(with_plugin(
        "my_op", "CartPole-v1", "a3c",
        {"network.type=layers", "network.activation=tanh", "stop.steps=2000", "optimizer.type=adam",
         R"(network.layers=[{"type": "dense", "units": 8}, )" + layer + "]"}));
  };
  ASSERT_THAT(with_layer(R"({"type": "op", "op": "my_op", "variables": [{"fill": 0.25}]})"),
              Exits(0, ""));
  EXPECT_THAT(checkpoint().tensors.at("policy/op1/input1").values(),
              testing::AllOf(testing::SizeIs(8), testing::Each(testing::Ne(0.25)),
                             testing::Each(testing::DoubleNear(0.25, 0.1))));
  EXPECT_THAT(with_layer(R"({"type": "op", "op": "my_po"})"), Exits(2, "did you mean \"my_op\""));
  EXPECT_THAT(with_layer(R"({"type": "op", "op": "my_op"})"), Exits(2, "(x: T, slopes: T) -> T"));
  EXPECT_THAT(with_layer(R"({"type": "op", "op": "my_op", "variables": [{"shape": [3]}]})"),
              Exits(2, "one slope for each element"));
}

// Without a bonus every step pays -1, so only the actor can make what is learned depend on it.
TEST_F(Plugins, AnAgentsOwnActorChangesWhatIsLearnedAndNotWhatIsReported) {
  std::vector<NamedTensors> learned;
  for (const std::string bonus : {"0", "10"}) {
    ASSERT_THAT(shipped(with_plugin("own_actor", "MountainCar-v0", "curious",
                                    {"agent.bonus=" + bonus, "stop.steps=4000"})),
                Exits(0, ""));
    EXPECT_EQ(summary()["mean_return"], -200);
    learned.push_back(checkpoint().tensors);
  }
  EXPECT_FALSE(learned[0] == learned[1]);
}

}  // namespace
}  // namespace troupe::test
