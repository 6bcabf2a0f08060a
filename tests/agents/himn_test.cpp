#include <gmock/gmock.h>

#include "support/rig.h"

namespace troupe::test {
namespace {

constexpr int kLeft = 25, kRight = 26, kAnswer = 31;

/// The shares of the commands from a planner with equal logits, that rates a left turn valid at
/// 0.9, a right turn at 0.4, and all else at 0.1.
Values shares_of_commands(const std::string& setting) {
  Rig rig;
  rig.configure("Questions-v0", "himn",
                {"actors.sync=lockstep", "actors.count=1", "actors.envs_each=40",
                 "agent.rollout_steps=50", "network.hidden=[4]", setting});
  rig.start();
  NamedTensors weights = rig.learner->checkpoint();
  for (const char* name :
       {"policy/head/weights", "policy/waypoints/filter", "validity/head/weights",
        "validity/waypoints/filter", "answerer/evidence/weights"})
    std::ranges::fill(weights.at(name).as<float>(), 0);
  const std::span<float> logits = weights.at("validity/head/bias").as<float>();
  std::ranges::fill(logits, std::log(0.1F / 0.9F));
  logits[kLeft] = std::log(0.9F / 0.1F);
  logits[kRight] = std::log(0.4F / 0.6F);
  rig.start({.weights = &weights});
  rig.rounds();
  const auto actions = rig.delivered[0].rollout().acted[Rollout::kAction].as<std::int32_t>();
  Values shares(kAnswer + 1);
  for (std::size_t i = 0; i < actions.size(); i += 2) shares.at(actions[i]) += 1.0 / 2000;
  return shares;
}

// A share of 2,000 has a standard error of at most 0.011.
TEST(Himn, ChoosesAmongTheCommandsThatItPredictsToBeValidAndToAnswer) {
  const Values shares = shares_of_commands("agent.validity_weight=1");
  EXPECT_NEAR(shares[kLeft], 0.5, 0.05);
  EXPECT_NEAR(shares[kLeft] + shares[kAnswer], 1, 1e-9);
  EXPECT_THAT(shares_of_commands("agent.validity_weight=0"),
              testing::Each(testing::DoubleNear(1.0 / 32, 0.02)));
}

TEST(Himn, ThePolicysLossTrainsNeitherTheValidityNorTheAnswer) {
  Rig rig;
  rig.configure_small("Questions-v0", "himn",
                      {"optimizer.type=sgd", "optimizer.learning_rate=0.1",
                       "agent.validity_weight=1e-30", "agent.answer_weight=0"});
  rig.start();
  const NamedTensors before = rig.learner->checkpoint();
  rig.rounds(3);
  const NamedTensors after = rig.learner->checkpoint();
  EXPECT_FALSE(after.at("policy/head/weights") == before.at("policy/head/weights"));
  for (const char* name : {"validity/head/weights", "answerer/head/weights"})
    EXPECT_TRUE(after.at(name) == before.at(name)) << name;
}

TEST(Himn, RefusesStackedFramesByName) {
  for (const auto& own : kOwnEnvs) {
    const auto configure = [&] { Rig().configure(own.second, own.first, {"env.frame_stack=2"}); };
    EXPECT_THAT(configure, testing::ThrowsMessage<Error>(testing::HasSubstr("env.frame_stack")));
  }
}

TEST(Himn, RefusesAnotherEnvironmentByName) {
  for (const auto& own : kOwnEnvs) {
    EXPECT_THAT([&] { Rig().configure("CartPole-v1", own.first); },
                testing::ThrowsMessage<ConfigError>(testing::HasSubstr(own.second)));
  }
}

TEST(SpatialGru, RewritesTheCellsUnderItsWindowAndNoOthers) {
  constexpr std::size_t kCells = 81, kPlaces = 25, kSteps = 200;
  Rig rig;
  rig.configure("Waypoints-v0", "spatial_gru",
                {"actors.sync=lockstep", "actors.count=1", "actors.envs_each=1", "agent.channels=1",
                 "agent.rollout_steps=1"});
  rig.start();
  rig.rounds(kSteps);
  const std::size_t first = rig.experiment->model.first_column;
  int kept = 0;
  // Before the first round the scan has no scale, so it reads as 0 and nothing is written.
  for (const Delivery& delivery : std::span(rig.delivered).subspan(2)) {
    const Table& seen = delivery.rollout().seen;
    if (seen[first].values()[1] == 1) continue;  // the episode has ended
    const bool began = seen[first].values()[0] == 1;
    const auto window = seen[1].as<std::int32_t>().first(kPlaces);
    const auto memory = seen[first + 1].as<float>();
    for (std::size_t cell = 0; cell < kCells; ++cell) {
      const float before = began ? 0 : memory[cell];
      const bool is_under = std::ranges::count(window, cell) > 0;
      EXPECT_EQ(memory[kCells + cell] != before, is_under) << cell;
      kept += !is_under && before != 0 ? 1 : 0;
    }
  }
  EXPECT_GT(kept, 0);
}

}  // namespace
}  // namespace troupe::test
