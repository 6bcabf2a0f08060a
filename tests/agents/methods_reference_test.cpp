// Layers, optimizers and losses against tests/reference/record_methods.py.
#include <gmock/gmock.h>

#include <numbers>
#include <numeric>

#include "choices.h"
#include "config_reader.h"
#include "cpu/cpu_device.h"
#include "support/rig.h"
#include "support/vectors.h"
#include "troupe/layers.h"

namespace troupe::test {
namespace {

using Inputs = const std::vector<Expr>&;

Observations with_state(Inputs x) {
  return {.first = x[2],
          .recall = [state = x[1]](const std::string&, std::int64_t) { return state; },
          .remember = [](const std::string&, Expr) {}};
}

const std::map<std::string, Expr (*)(Inputs)> kLayers{
    {"gelu", [](Inputs x) { return gelu(x[0]); }},
    {"silu", [](Inputs x) { return silu(x[0]); }},
    {"waves", [](Inputs x) { return sin(x[0]) + 2 * cos(x[0]); }},
    {"powers", [](Inputs x) { return pow(x[0], 3) + pow(x[0] + 5, -2) + pow(x[0] + 5, 0.7); }},
    {"extremes", [](Inputs x) { return max(x[0], 0) + sum(min(x[0], 1), 0); }},
    {"softmax", [](Inputs x) { return softmax(x[0]); }},
    {"sort", [](Inputs x) { return sort(x[0]); }},
    {"products",
     [](Inputs x) {
       return matmul(matmul(x[0], x[0], false, true), x[0]) +
              matmul(x[0], matmul(x[0], x[0], true));
     }},
    {"gru", [](Inputs x) { return gru_layer(x[0], "it", 3, with_state(x)); }},
    {"min_gru", [](Inputs x) { return min_gru_layer(x[0], "it", 3, with_state(x)); }},
    {"attention", [](Inputs x) { return attention_layer(x[0], x[1], "it", 2); }},
    {"embedding", [](Inputs x) { return embedding_layer(x[0], "it", 5, 3); }},
    {"mixed", [](Inputs x) {
       const auto policy = mixed_distribution({3, 0, 2}, slice(x[0], 1, 0, 5), slice(x[0], 1, 5, 1),
                                              slice(x[0], 1, 6, 1));
       return concat({policy->log_prob(x[1]), policy->entropy()}, 0);
     }}};

Expr variable_from(Workbench& bench, const std::string& name, const Json& record) {
  const HostTensor tensor = tensor_from(record);
  const auto fill = [tensor](std::span<float> values, const Shape&, Random&) {
    std::ranges::copy(tensor.as<float>(), values.begin());
  };
  return bench.trace.variable(name, tensor.type.shape, fill, true);
}

TEST(Layers, ValuesAndGradientsAgreeWithPyTorch) {
  const Json records = recorded("methods")["layers"];
  ASSERT_EQ(records.size(), kLayers.size());
  for (const Json& record : records) {
    Workbench bench;
    std::vector<Expr> inputs, sources;
    std::vector<Values> expected;
    for (const Json& input : record["inputs"]) inputs.push_back(bench.feed(tensor_from(input)));
    for (const auto& [name, gradient] : record["gradients"].items()) {
      sources.push_back(name.empty() ? inputs[0]
                                     : variable_from(bench, name, record["variables"][name]));
      expected.push_back(tensor_from(gradient).values());
    }
    const Expr result = kLayers.at(record["name"])(inputs);
    EXPECT_EQ(bench.layout.variables().size(), record["variables"].size());
    std::vector<Expr> outputs =
        gradients(bench.trace, sum(result * bench.feed(tensor_from(record["arriving"]))), sources);
    outputs.push_back(result);
    expected.push_back(tensor_from(record["output"]).values());
    const std::vector<Values> actual = bench.run(outputs);
    for (std::size_t i = 0; i < actual.size(); ++i)
      EXPECT_LT(worst_error(actual[i], expected[i]), 2e-5) << record["name"] << ", result " << i;
  }
}

TEST(Optimizers, AdamWMuonAndScopesAgreeWithPyTorch) {
  const Json records = recorded("methods")["optimizers"];
  ASSERT_EQ(records.size(), 2U);
  for (const Json& record : records) {
    ConfigReader reader(Config::parse(record["settings"].dump(), "optimizer"));
    const Optimizer optimizer(reader.root(), {"sgd", 1, 0});
    Workbench bench;
    std::vector<Optimizer::Target> targets;
    for (const auto& [name, before] : record["before"].items()) {
      const Shape shape = variable_from(bench, name, before).shape();
      const Variable* variable =
          targets.emplace_back(Optimizer::Target{&bench.layout.at(name)}).variable;
      bench.trace.assign(bench.trace.state(Layout::kGradients, variable->offset, shape),
                         bench.feed(tensor_from(record["gradients"][name])));
    }
    bench.trace.next_phase();
    const Expr norm = optimizer.apply(
        bench.trace, targets,
        [&](const Schedule& rate) { return bench.trace.constant({}, {rate.to}); }, "optimizer");
    for (int step = 0; step < 3; ++step) bench.run({norm});
    for (const auto& [name, after] : record["after"].items())
      EXPECT_LT(worst_error(bench.stored(name), tensor_from(after).values()),
                record["tolerance"].get<double>())
          << record["settings"] << name;
  }
}

// A matrix of zeros after one step at a learning rate of 1.
Values muon_step(const Shape& shape, const std::vector<double>& gradient) {
  ConfigReader reader(Config::parse(R"({"type": "muon", "weight_decay": 0})", "optimizer"));
  const Optimizer optimizer(reader.root(), {"sgd", 1, 0});
  Workbench bench;
  bench.trace.variable("matrix", shape, filled(0), true);
  const Variable& variable = bench.layout.at("matrix");
  bench.trace.assign(bench.trace.state(Layout::kGradients, variable.offset, shape),
                     bench.trace.constant({DType::f32, shape}, gradient));
  bench.trace.next_phase();
  bench.run({optimizer.apply(
      bench.trace, {{&variable}}, [&](const Schedule&) { return bench.trace.constant({}, {1}); },
      "optimizer")});
  return bench.stored("matrix");
}

// The gradient is built from cosines, which are its singular vectors. The step has the same
// vectors, and a quintic applied five times to each singular value.
TEST(Optimizers, MuonMapsEachSingularValueAlone) {
  constexpr std::array kValues{0.8, 0.599, 0.03, 1e-3, 1e-5};  // the others are 0
  const auto cosine = [](std::size_t wave, std::int64_t at, std::int64_t size) {
    const auto length = static_cast<double>(size);
    return std::sqrt(2 / length) * std::cos(std::numbers::pi * static_cast<double>(wave + 1) *
                                            (static_cast<double>(at) + 0.5) / length);
  };
  const double norm =
      std::sqrt(std::inner_product(kValues.begin(), kValues.end(), kValues.begin(), 0.0));
  for (const Shape& shape : {Shape{32, 40}, Shape{32, 100}, Shape{300, 32}}) {
    std::vector<double> gradient(shape[0] * shape[1]), expected(gradient.size());
    const double size = 0.2 * std::sqrt(static_cast<double>(std::ranges::max(shape)));
    for (std::size_t wave = 0; wave < kValues.size(); ++wave) {
      double s = kValues[wave] / norm;
      for (int step = 0; step < 5; ++step)
        s = 3.4445 * s - 4.7750 * std::pow(s, 3) + 2.0315 * std::pow(s, 5);
      for (std::int64_t i = 0; i < std::ssize(gradient); ++i) {
        const double both =
            cosine(wave, i / shape[1], shape[0]) * cosine(wave, i % shape[1], shape[1]);
        gradient[i] += kValues[wave] * both;
        expected[i] -= size * s * both;
      }
    }
    EXPECT_LT(worst_error(muon_step(shape, gradient), expected), 1e-3)
        << shape[0] << "x" << shape[1];
  }
}

// A layer that gets no more gradient has a momentum that decays through every size, including
// those whose squares underflow. The quintic maps [0, 1.21] into itself, which bounds the step.
TEST(Optimizers, MuonsStepIsBoundedHoweverSmallTheGradient) {
  const Shape shape{32, 64};
  for (int power = -25; power <= -9; ++power) {
    const std::vector<double> gradient(shape[0] * shape[1], 3 * std::pow(10.0, power));
    const Values step = muon_step(shape, gradient);
    const double norm = std::sqrt(std::inner_product(step.begin(), step.end(), step.begin(), 0.0));
    EXPECT_LT(norm, 1.22 * 0.2 * std::sqrt(64)) << power;  // its rank is 1
  }
}

TEST(Agents, TheLossesOfPqnTqcAndIqlAgreeWithPyTorch) {
  const Json records = recorded("methods")["agents"];
  ASSERT_EQ(records.size(), 4U);
  for (const Json& record : records) {
    SCOPED_TRACE(record["config"]["agent"].dump());
    const ExperimentPtr experiment =
        read_experiment(Config::parse(record["config"].dump(), "record"), Rig().catalog);
    const Model& model = experiment->model;
    CpuDevice device;
    VariableStore store(device, model.layout);
    for (const auto& [name, values] : record["variables"].items()) {
      HostTensor weights = tensor_from(values);
      store.write(Layout::kWeights, weights.as<float>(), model.layout.at(name).offset);
      for (float& weight : weights.as<float>()) weight /= 2;
      store.write(Layout::kTarget, weights.as<float>(), model.layout.at(name).offset);
    }
    const UpdateProgram program =
        trace_update(model, record["width"], UpdatePart::whole, Packing::tight);
    const Plan plan = store.compile(program.lowered);
    for (const auto& [name, values] : record["inputs"].items()) {
      const HostTensor input = tensor_from(values);
      ASSERT_EQ(plan.input(name).bytes, input.bytes.size()) << name;
      device.upload(plan.input(name).address, input.bytes.data(), input.bytes.size());
    }
    plan.run();

    std::map<std::string, float> reported;
    for (const auto& report : program.loops.back().stages[0].reports)
      device.download(&reported[program.metrics[report.metric]], plan.output(report.output).address,
                      sizeof(float));
    for (const auto& [name, loss] : record["losses"].items())
      EXPECT_LT(worst_error({reported.at(name)}, {loss.get<double>()}), 1e-4) << name;
    for (const Variable& variable : model.layout.variables()) {
      if (!variable.trainable) continue;
      HostTensor actual(variable.type());
      store.read(Layout::kGradients, actual.as<float>(), variable.offset);
      EXPECT_LT(
          worst_error(actual.values(), tensor_from(record["gradients"].at(variable.name)).values()),
          1e-4)
          << variable.name;
    }
  }
}

}  // namespace
}  // namespace troupe::test
