#include "device_check.h"
#include "gpu_test.h"

namespace troupe::test {
namespace {

using GpuAgents = GpuTest;

/// Between them: masks, dictionaries, pixels, memory, normalisation, truncation and every applier.
const std::vector<std::pair<std::string, Settings>> kTasks{
    {"CartPole-v1", {"optimizer.type=sgd", "optimizer.momentum=0.5"}},
    {"Pendulum-v1", {"network.memory=lstm", "network.memory_units=8", "optimizer.type=adam"}},
    {"PickOrder-v0", {"optimizer.type=rmsprop", "optimizer.centered=true"}},
    {"Mixed", {"optimizer.clip=per_variable"}},
    {"PaddleDuelSmall-v0", {"env.frame_stack=4", "optimizer.type=rmsprop"}}};

void configure_small(Rig& rig, const std::string& env, const std::string& agent,
                     Settings settings) {
  settings.insert(
      settings.begin(),
      {"agent.rollout_steps=5", "actors.envs_each=3", "env.time_limit=4", "network.hidden=[24]",
       R"(optimizer.learning_rate={"schedule": "linear", "from": 0.01, "steps": 100})"});
  if (agent == "ppo")
    settings.insert(settings.end(), {"agent.minibatch_size=20", "agent.epochs=2"});
  rig.configure(env, agent, settings);
}

TEST_F(GpuAgents, EveryAgentLearnsAsOnTheCpu) {
  Rig rig;
  for (const auto& [agent, entry] : rig.catalog.agents()) {
    for (const auto& [env, settings] : kTasks) {
      configure_small(rig, env, agent, settings);
      const NamedTensors before = trained_on(rig, "cpu", 0);
      const NamedTensors expected = trained_on(rig, "cpu", 2);
      const double loss = rig.metric("loss");
      EXPECT_GT(error_between(before, expected), 5e-3) << agent << " " << env;
      EXPECT_LT(error_between(trained_on(rig, kGpu, 2), expected), 1e-4) << agent << " " << env;
      EXPECT_LT(worst_error({rig.metric("loss")}, {loss}), 1e-4) << agent << " " << env;
    }
  }
}

TEST_F(GpuAgents, ActorsActAndDifferentiateAsOnTheCpu) {
  Rig rig;
  for (auto [env, settings] : kTasks) {
    settings.emplace_back("actors.send=gradients");
    configure_small(rig, env, "a3c", settings);
    const NamedTensors expected = trained_on(rig, "cpu", 3);
    settings.emplace_back("actors.device=cuda");
    configure_small(rig, env, "a3c", settings);
    EXPECT_LT(error_between(trained_on(rig, kGpu, 3), expected), 1e-4) << env;
  }
}

TEST_F(GpuAgents, TheConvolutionalNetworksPassTheCheckBeforeTraining) {
  Rig rig;
  for (const auto& [network, env] : {std::pair("a3c", "PaddleDuel-v0"),
                                     {"nature", "PaddleDuel-v0"},
                                     {"impala", "PaddleDuelSmall-v0"}}) {
    for (const char* setting : {"cuda.tf32=false", "cuda.tf32=true", "cuda.convolutions=cudnn"}) {
      rig.configure(
          env, "impala",
          {std::string("network.type=") + network, "network.hidden=[16]", "env.frame_stack=4",
           "agent.rollout_steps=2", "actors.count=1", "actors.envs_each=1", setting});
      EXPECT_THAT(check_against_cpu(*rig.experiment, kGpu),
                  testing::Optional(testing::AllOf(testing::Gt(0), testing::Lt(1))))
          << network << " " << setting;
    }
  }
}

TEST_F(GpuAgents, GiveTheSameBitsEachTime) {
  Rig rig;
  for (const char* convolutions : {"cuda.convolutions=auto", "cuda.convolutions=cudnn"}) {
    configure_small(rig, "PaddleDuelSmall-v0", "impala", {"env.frame_stack=4", convolutions});
    const NamedTensors first = trained_on(rig, kGpu, 3);
    EXPECT_TRUE(trained_on(rig, kGpu, 3) == first) << convolutions;
  }
}

}  // namespace
}  // namespace troupe::test
