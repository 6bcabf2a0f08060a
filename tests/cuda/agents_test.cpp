#include "device_check.h"
#include "gpu_test.h"
#include "support/units.h"

namespace troupe::test {
namespace {

using GpuAgents = GpuTest;

/// Between them: masks, dictionaries, pixels, memory, normalisation, truncation and every applier.
const std::vector<std::pair<std::string, Settings>> kFusedSteps{
    {"CartPole-v1", {"optimizer.type=sgd", "optimizer.momentum=0.5"}},
    {"Pendulum-v1", {"network.memory=lstm", "network.memory_units=8", "optimizer.type=adam"}},
    {"PickOrder-v0", {"optimizer.type=rmsprop", "optimizer.centered=true"}},
    {"Pendulum-v1", {"normalize.observations=true"}},
    {"MountainCarContinuous-v0", {"env.frame_stack=2", "optimizer.type=sgd"}},
    {"Mixed",
     {"optimizer.clip=per_variable", "optimizer.clip_norm=0.5", "env.options.actions=box"}},
    {"PaddleDuelSmall-v0", {"normalize.images=true"}},
    {"PaddleDuelSmall-v0", {"env.frame_stack=4", "optimizer.type=rmsprop"}}};

bool configure_small(Rig& rig, const std::string& env, const std::string& agent,
                     Settings settings) {
  settings.insert(
      settings.begin(),
      {"env.time_limit=4",
       R"(optimizer.learning_rate={"schedule": "linear", "from": 0.01, "steps": 200})"});
  return rig.configure_small(env, agent, settings).has_value();
}

void expect_to_learn_as_on_the_cpu(Rig& rig) {
  const NamedTensors before = trained_on(rig, "cpu", 0);
  const NamedTensors expected = trained_on(rig, "cpu", 3);
  const NamedValues reported = rig.learner->progress().learning;
  EXPECT_GT(error_between(before, expected), 5e-3);
  EXPECT_LT(error_between(trained_on(rig, kGpu, 3), expected), 1e-4);
  for (const auto& [name, value] : reported)
    EXPECT_LT(worst_error({rig.metric(name)}, {value}), 1e-4) << name;
  EXPECT_TRUE(check_against_cpu(*rig.experiment, kGpu));
}

TEST_F(GpuAgents, EveryAgentLearnsAsOnTheCpu) {
  Rig rig;
  for (const std::string& agent : rig.general_agents()) {
    int fused_steps = 0;
    for (const auto& [env, settings] : kFusedSteps) {
      if (!configure_small(rig, env, agent, settings)) continue;
      SCOPED_TRACE(agent + " on " + env);
      expect_to_learn_as_on_the_cpu(rig);
      ++fused_steps;
    }
    EXPECT_GE(fused_steps, 2) << agent;
  }
}

TEST_F(GpuAgents, FurtherMethodsLearnAsOnTheCpu) {
  Rig rig;
  const std::vector<std::tuple<std::string, std::string, Settings>> cases{
      {"Questions-v0", "himn", {"actors.sync=lockstep", "optimizer.type=sgd"}},
      {"Waypoints-v0", "spatial_gru", {"agent.channels=1", "optimizer.type=sgd"}},
      {"Reach-v0", "tqc", {"agent.her=true", "agent.noise=pink", "optimizer.type=sgd"}},
      {"BestCoin-v0",
       "ppo",
       {"env.options.coins=3", "network.attention_units=4", "agent.target_kl=9",
        "optimizer.type=sgd"}},
      {"CueCorridor-v0",
       "dqn",
       {"network.memory=gru", "network.memory_units=5", "env.layout=embedded"}},
      {"CartPole-v1",
       "pqn",
       {"network.memory=min_gru", "network.memory_units=5", "optimizer.type=adamw"}},
      {"CartPole-v1",
       "a3c",
       {"network.hidden=[32, 33]", "network.activation=gelu", "optimizer.type=muon"}}};
  for (const auto& [env, agent, settings] : cases) {
    SCOPED_TRACE(agent + " on " + env);
    ASSERT_TRUE(configure_small(rig, env, agent, settings));
    expect_to_learn_as_on_the_cpu(rig);
  }
}

TEST_F(GpuAgents, GamesAreLearnedAsOnTheCpu) {
  Rig rig;
  for (const auto& [env, setting] : {std::pair("TicTacToe-v0", "self_play.every_steps=30"),
                                     std::pair("Spread-v0", R"(env.critic_only=["state"])"),
                                     std::pair("PaddleMatch-v0", "policies.own.players=right")}) {
    SCOPED_TRACE(env);
    ASSERT_TRUE(configure_small(rig, env, "ppo", {setting, "optimizer.type=sgd"}));
    expect_to_learn_as_on_the_cpu(rig);
  }
}

TEST_F(GpuAgents, ResidentEnvironmentsPlayAsOnTheCpu) {
  Rig rig;
  const std::vector<std::tuple<std::string, std::string, Settings>> cases{
      {"CartPole-v1", "ppo", {"agent.rollout_steps=35"}},
      {"Acrobot-v1", "n_step_q", {"env.frame_stack=2"}},
      {"Pendulum-v1", "impala", {"network.memory=lstm", "network.memory_units=8"}},
      {"MountainCarContinuous-v0", "a3c", {"env.action_repeat=2"}},
      {"BrickBreakerState-v0", "ppo", {}}};
  for (auto [env, agent, settings] : cases) {
    SCOPED_TRACE(env);
    settings.insert(settings.end(), {"actors.resident=true", "optimizer.type=sgd"});
    ASSERT_TRUE(configure_small(rig, env, agent, settings));
    expect_to_learn_as_on_the_cpu(rig);
    EXPECT_NO_THROW(kind_of(*rig.experiment).check_on(*rig.experiment, kGpu));
  }
}

// A sample this large passes through mirrors, which must not be overwritten while they are read.
TEST_F(GpuAgents, ABurstOfUpdatesFromLargeSamplesLearnsAsOnTheCpu) {
  Rig rig;
  ASSERT_TRUE(configure_small(
      rig, "PaddleDuelSmall-v0", "dqn",
      {"env.frame_stack=4", "agent.batch_size=40", "network.type=mlp", "optimizer.type=sgd"}));
  expect_to_learn_as_on_the_cpu(rig);
}

TEST_F(GpuAgents, LearnTheSameBitsInUnitsThatDifferByPowersOfTwo) {
  Random random(21);
  for (const auto& [agent, continuous] : {std::pair("ppo", false), {"dqn", false}, {"sac", true}}) {
    const auto weights_in = [&, &agent = agent, &continuous = continuous](const Units& units) {
      return learn_in(units, agent, continuous, {}, kGpu).value().weights;
    };
    EXPECT_TRUE(weights_in(Units::draw(random, true)) == weights_in({})) << agent;
  }
}

TEST_F(GpuAgents, RainbowLearnsAsOnTheCpu) {
  Rig rig;
  ASSERT_TRUE(configure_small(rig, "PickOrder-v0", "dqn", kRainbow));
  expect_to_learn_as_on_the_cpu(rig);
}

TEST_F(GpuAgents, BinaryLayersLearnAsOnTheCpu) {
  Rig rig;
  configure_small(rig, "PaddleDuelSmall-v0", "a3c",
                  {"optimizer.type=sgd", R"(network={"type": "layers", "layers": [
      {"type": "binary_conv", "filters": 4, "stride": 3, "activation": "tanh"}, {"type": "layer_norm"},
      {"type": "binary_conv", "filters": 4, "stride": 2, "padding": 1, "binary_input": true},
      {"type": "binary_dense", "units": 8}]})"});
  expect_to_learn_as_on_the_cpu(rig);
}

TEST_F(GpuAgents, AverageTheirWeightsAsOnTheCpu) {
  Rig rig;
  rig.configure_small("CartPole-v1", "ppo",
                      {"optimizer.type=sgd", "optimizer.learning_rate=0.1",
                       R"(swa={"start_step": 0, "every_updates": 1})"});
  const auto average_on = [&](const std::string& device) {
    rig.start({}, open_device(device, rig.experiment->cuda));
    rig.rounds();
    return rig.learner->checkpoint().at("value/dense0/weights/swa").values();
  };
  EXPECT_LT(worst_error(average_on(kGpu), average_on("cpu")), 1e-4);
}

TEST_F(GpuAgents, ActorsActAndDifferentiateAsOnTheCpu) {
  Rig rig;
  for (auto [env, settings] : kFusedSteps) {
    settings.insert(settings.end(),
                    {"actors.send=gradients", "actors.envs_each=4", "actors.double_buffer=true"});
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
    for (const char* setting :
         {"cuda.tf32=false", "cuda.tf32=true", "cuda.bf16=true", "cuda.convolutions=cudnn"}) {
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
  for (const char* convolutions : {"cuda.convolutions=own", "cuda.convolutions=cudnn"}) {
    configure_small(rig, "PaddleDuelSmall-v0", "impala", {"env.frame_stack=4", convolutions});
    const NamedTensors first = trained_on(rig, kGpu, 3);
    EXPECT_TRUE(trained_on(rig, kGpu, 3) == first) << convolutions;
  }
}

}  // namespace
}  // namespace troupe::test
