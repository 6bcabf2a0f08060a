#include <gmock/gmock.h>

#include "support/rig.h"

namespace troupe::test {
namespace {

std::string averaging(int start_step, int every_updates) {
  return "swa={\"start_step\": " + std::to_string(start_step) +
         ", \"every_updates\": " + std::to_string(every_updates) + "}";
}

std::int64_t samples_in(const NamedTensors& checkpoint) {
  return checkpoint.at("swa/count").as<std::int64_t>()[0];
}

void expect_mean_of(const std::vector<NamedTensors>& samples, const NamedTensors& checkpoint) {
  ASSERT_EQ(samples_in(checkpoint), std::ssize(samples));
  for (const char* name : {"policy/dense0/weights", "value/dense0/weights"}) {
    Values mean(samples[0].at(name).type.size());
    for (const NamedTensors& sample : samples) {
      const Values weights = sample.at(name).values();
      for (std::size_t i = 0; i < mean.size(); ++i)
        mean[i] += weights[i] / static_cast<double>(samples.size());
    }
    EXPECT_THAT(checkpoint.at(name + std::string("/swa")).values(),
                testing::Pointwise(testing::DoubleNear(1e-6), mean));
  }
}

TEST(WeightAverage, IsTheMeanOfEveryKthUpdateFromItsStart) {
  Rig rig;
  // A round is 30 steps and one update, so the updates from the fourth on start at step 90 or
  // later.
  rig.configure_small("CartPole-v1", "a3c",
                      {"optimizer.type=adam", "optimizer.learning_rate=0.05", averaging(90, 3)});
  rig.start();
  std::vector<NamedTensors> samples;
  for (int update = 1; update <= 13; ++update) {
    rig.rounds();
    if (update == 6 || update == 9 || update == 12) samples.push_back(rig.learner->checkpoint());
  }
  expect_mean_of(samples, rig.learner->checkpoint());
}

TEST(WeightAverage, SeesTheUpdatesWithinARound) {
  Rig rig;
  // With one minibatch an epoch, a round of n epochs ends where a longer one is after n updates.
  const auto after_epochs = [&](int epochs) {
    rig.configure_small("CartPole-v1", "ppo",
                        {"agent.minibatch_size=30", "optimizer.learning_rate=0.05",
                         "agent.epochs=" + std::to_string(epochs), averaging(0, 2)});
    rig.start();
    rig.rounds();
    return rig.learner->checkpoint();
  };
  expect_mean_of({after_epochs(2), after_epochs(4)}, after_epochs(5));
}

TEST(WeightAverage, LeavesEveryAgentsTrainingAsItWasAndResumesExactly) {
  Rig rig;
  for (const std::string& agent : rig.general_agents()) {
    const char* env = rig.configure_small("CartPole-v1", agent) ? "CartPole-v1" : "Pendulum-v1";
    const auto trained = [&, name = agent](Settings settings, int rounds,
                                           const NamedTensors* from = nullptr) {
      if (!learns_from_records(name))
        settings.emplace_back("actors.sync=lockstep");  // async does not resume exactly
      rig.configure_small(env, name, settings);
      rig.start({.resume = from});
      rig.rounds(rounds);
      return rig.learner->checkpoint();
    };
    const NamedTensors with = trained({averaging(0, 1)}, 5);
    EXPECT_GT(samples_in(with), 1) << agent;
    for (const auto& [name, tensor] : trained({}, 5))
      EXPECT_TRUE(with.at(name) == tensor) << agent << name;
    if (rig.experiment->model.traits.replay) continue;  // whose records are in the run's folder

    const NamedTensors half = trained({averaging(0, 1)}, 2), without = trained({}, 2);
    EXPECT_TRUE(trained({averaging(0, 1)}, 3, &half) == with) << agent;
    EXPECT_EQ(samples_in(trained({averaging(0, 1)}, 3, &without)),
              samples_in(with) - samples_in(half))
        << agent;
  }
}

}  // namespace
}  // namespace troupe::test
