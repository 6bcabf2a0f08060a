// Whole updates against tests/reference/pytorch_agents.py.
#include <gmock/gmock.h>

#include "cpu/cpu_device.h"
#include "support/rig.h"
#include "support/vectors.h"

namespace troupe::test {
namespace {

Rollout rollout_from(const Json& record, const Model& model) {
  Rollout rollout(model.seen, model.env.action_type(), model.traits.rollout_steps, 2);
  Table finals;
  for (std::size_t i = 0; i < model.seen.size(); ++i) {
    rollout.seen[i] = tensor_from(record["seen"].at(model.seen[i].name));
    finals.push_back(tensor_from(record["finals"].at(model.seen[i].name)));
  }
  for (std::size_t i = 0; i < rollout.acted.size(); ++i)
    rollout.acted[i] = tensor_from(record["acted"][i]);
  rollout.add_final(2 * rollout.envs + 1, finals,
                    1);  // the one step that is truncated and not terminated
  return rollout;
}

void expect_buffer(VariableStore& store, const Layout& layout, const char* buffer,
                   const Json& expected) {
  for (auto entry = expected.begin(); entry != expected.end(); ++entry) {
    const Variable& variable = layout.at(entry.key());
    HostTensor actual(variable.type());
    store.read(buffer, actual.as<float>(), variable.offset);
    EXPECT_LT(worst_error(actual.values(), tensor_from(*entry).values()), 1e-5)
        << buffer << " of " << entry.key();
  }
}

TEST(Agents, LossGradientsAndTenUpdatesAgreeWithPyTorch) {
  const Json records = recorded("pytorch")["agents"];
  ASSERT_EQ(records.size(), 8U);
  for (const Json& record : records) {
    SCOPED_TRACE(record["name"].get<std::string>());
    Config config = Config::parse(record["config"].dump(), "record");
    // PyTorch's side took the bytes of an image as they are.
    if (record["config"]["env"]["options"]["task"] == "pixels")
      config.set("normalize.images=false");
    config.set("actors.sync=pipelined");  // one rollout serves all ten rounds, and so lags
    const ExperimentPtr experiment = read_experiment(config, Rig().catalog);
    const Model& model = experiment->model;
    CpuDevice device;
    VariableStore store(device, model.layout);
    std::int64_t parameters = 0;
    for (auto entry = record["before"].begin(); entry != record["before"].end(); ++entry) {
      const HostTensor weights = tensor_from(*entry);
      store.write(Layout::kWeights, weights.as<float>(), model.layout.at(entry.key()).offset);
      parameters += weights.type.size();
    }
    ASSERT_EQ(parameters, model.layout.parameters());

    UpdateRunner runner(model, store, 2, UpdatePart::whole);
    const Rollout rollout = rollout_from(record, model);
    const std::atomic<bool> halt{false};
    for (int round = 0; round < 10; ++round) {
      runner.loader().load(rollout, 0);
      runner.begin({}, Random(round), halt);
      runner.end();
      if (round > 0) continue;
      EXPECT_THAT(runner.metrics().named(model.metrics),
                  testing::Contains(testing::Pair(
                      "loss", testing::DoubleNear(record["loss"].get<double>(), 1e-5))));
      expect_buffer(store, model.layout, Layout::kGradients, record["gradients"]);
    }
    expect_buffer(store, model.layout, Layout::kWeights, record["after"]);
  }
}

}  // namespace
}  // namespace troupe::test
