#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "env_check.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Values returns_of(const Rig& rig) {
  Values returns;
  for (const Delivery& delivery : rig.delivered) {
    for (const Episode& episode : delivery.report.episodes) returns.push_back(episode.total_reward);
  }
  return returns;
}

TEST(Episodes, AResetIsNeverStoredAsAStep) {
  Rig rig;
  int actions = 0;
  rig.script({Space::box({1}, {0}, {3}), Space::discrete(2), 3},
             [&](int step, Action action, Random&, Observation observation) {
               actions += static_cast<int>(action.choices.size());
               observation.set({1.0 * step});
               return Outcome{1};
             });
  rig.probe({.learn = [](Update& update) {
    const auto shown = [](const Observations& seen) { return reshape(seen.fields[0].value, {-1}); };
    const Expr before = shown(update.batch().observations);
    return 10 * before + update.at_next_step(before, shown);
  }});
  rig.configure("Scripted", "probe", {"agent.rollout_steps=6"});
  rig.start();
  rig.rounds();
  EXPECT_EQ(rig.probed(), (Values{1, 12, 23, 1, 12, 23}));
  EXPECT_EQ(actions, 6);
}

TEST(Episodes, ReturnsRestartAtATimeLimitAndStayUnscaled) {
  for (const char* setting :
       {"normalize.rewards=false", "normalize.rewards=true", "env.reward_clip=0.5"}) {
    Rig rig;
    rig.probe({});
    rig.configure("Counter", "probe", {"agent.rollout_steps=2", setting});
    rig.start();
    rig.rounds(5);
    EXPECT_EQ(returns_of(rig), (Values{3, 3, 3})) << setting;
  }
}

TEST(Wrappers, RepeatSumsRewardsAndStopsAtTheEndAndClippingComesAfter) {
  Rig rig;
  rig.probe({});
  rig.configure("Counter", "probe",
                {"agent.rollout_steps=3", "env.action_repeat=2", "env.reward_clip=1.5"});
  rig.start();
  rig.rounds();
  EXPECT_EQ(rig.delivered[0].rollout().seen[0].values(), (Values{0, 2, 0, 2}));
  EXPECT_EQ(rig.delivered[0].rollout().acted[Rollout::kReward].values(), (Values{1.5, 1, 1.5}));
  EXPECT_EQ(returns_of(rig), Values{3});
}

TEST(Wrappers, AFrameStackHoldsOneEpisodeOldestFirst) {
  Rig rig;
  rig.script({Space::box({2}, {0}, {99}, DType::i16), Space::discrete(2), 3},
             [](int step, Action, Random&, Observation observation) {
               observation.set({step + 1.0, step + 11.0});
               return Outcome{};
             });
  rig.probe({});
  rig.configure("Scripted", "probe", {"agent.rollout_steps=3", "env.frame_stack=3"});
  rig.start();
  rig.rounds();
  const Rollout& rollout = rig.delivered[0].rollout();
  EXPECT_EQ(rollout.seen[0].values(), (Values{1, 1, 1, 11, 11, 11, 1, 1, 2, 11, 11, 12,  //
                                              1, 2, 3, 11, 12, 13, 1, 1, 1, 11, 11, 11}));
  EXPECT_EQ(rollout.finals[0],
            HostTensor::from_values({DType::i16, {6}}, Values{2, 3, 4, 12, 13, 14}).bytes);
}

TEST(Wrappers, StacksOfBytesAgeLikeAnyOther) {
  for (const int frames : {2, 3, 4}) {
    Rig rig;
    rig.configure("Counter", "a3c", {"env.frame_stack=" + std::to_string(frames)});
    HostTensor stack({DType::u8, {2, frames}});
    for (int step = 0; step < 6; ++step) {
      const std::array frame{std::byte(step), std::byte(250 + step)};
      rig.experiment->model.env.push_frame(frame, DType::u8, stack.bytes.data(), step == 0);
    }
    Values expected(2L * frames);
    std::iota(expected.begin(), expected.begin() + frames, 6 - frames);
    std::iota(expected.begin() + frames, expected.end(), 256 - frames);
    EXPECT_EQ(stack.values(), expected);
  }
}

TEST(Batches, StartEachStepWithClearOutcomes) {
  class Alternating final : public EnvBatch {
    void reset(BatchStep& /*step*/) override {}
    void send(BatchStep& /*step*/) override { ++steps_; }
    bool receive(BatchStep& step) override {
      if (steps_ % 2 == 0) step.outcome(1) = {.reward = 5, .terminated = true};
      return true;
    }
    int steps_ = 0;
  };
  Rig rig;
  rig.catalog.add_env("Alternating", "", [](const Options&) {
    return EnvFactory{{Space::discrete(1), Space::discrete(2)},
                      [](int) { return std::make_unique<Alternating>(); }};
  });
  rig.probe({});
  rig.configure("Alternating", "probe", {"agent.rollout_steps=3", "actors.envs_each=2"});
  rig.start();
  rig.rounds();
  EXPECT_EQ(rig.delivered[0].rollout().acted[Rollout::kReward].values(),
            (Values{0, 0, 0, 5, 0, 0}));
}

TEST(Seeds, EveryEnvironmentOfEverySeedHasItsOwnRepeatableStream) {
  const auto first_draws = [](const std::string& seed) {
    Rig rig;
    rig.configure("CartPole-v1", "a3c", {"actors.count=2", "actors.envs_each=2", "seed=" + seed});
    rig.start();
    rig.rounds();
    Values draws;
    for (const Delivery& delivery : rig.delivered) {
      for (const int env : {0, 1}) draws.push_back(delivery.rollout().seen[0].values()[4L * env]);
    }
    return draws;
  };
  Values draws = first_draws("1");
  EXPECT_EQ(first_draws("1"), draws);
  for (const double draw : first_draws("2")) draws.push_back(draw);
  EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), 8U);
}

TEST(BadValues, StopTheRunNamingTheEnvironmentTheStepAndTheField) {
  for (const auto& [fault, message] : std::map<std::string, std::string>{
           {"nan_observation", ": observation.position is not finite: element 1"},
           {"bad_gear", ": observation.gear is out of range"},
           {"nan_reward", ": the reward is not finite"},
           {"empty_mask", ": action_mask allows no action"},
           {"throw", " failed: boom"}}) {
    Rig rig;
    rig.configure("Faulty", "a3c", {"env.options.fault=" + fault, "actors.envs_each=2"});
    rig.start();
    EXPECT_THAT(error_of([&] { rig.rounds(); }),
                HasSubstr("environment 2 (Faulty) at its step 5" + message));
  }
}

TEST(BadValues, WritingAFieldAsAnotherTypeIsAnError) {
  Rig rig;
  rig.script({Space::box({1}, {0}, {1}), Space::discrete(2)},
             [](int, Action, Random&, Observation observation) {
               observation.field<double>()[0] = 1;
               return Outcome{};
             });
  rig.configure("Scripted", "a3c");
  rig.start();
  EXPECT_THAT(error_of([&] { rig.rounds(); }), HasSubstr("other than 1 values of f32"));
}

TEST(EnvironmentCheck, FindsPlantedFaults) {
  const auto findings_for = [](const std::function<double(int step, Random&)>& shown) {
    Rig rig;
    rig.script({Space::box({1}, {0}, {1}), Space::discrete(2), 5},
               [&](int step, Action, Random& random, Observation observation) {
                 observation.set({shown(step, random)});
                 return Outcome{};
               });
    rig.configure("Scripted", "a3c");
    return check_environment(rig.experiment->model.env, {20, 60}).findings;
  };
  Random own;
  EXPECT_THAT(findings_for([](int, Random& random) { return random.uniform(); }),
              testing::IsEmpty());
  EXPECT_THAT(findings_for([](int step, Random& random) { return step / 5.0 + random.uniform(); }),
              ElementsAre(HasSubstr("out of range")));
  EXPECT_THAT(findings_for([&](int, Random&) { return own.uniform(); }),
              ElementsAre(HasSubstr("same seed")));
  EXPECT_THAT(findings_for([](int step, Random&) { return step / 5.0; }),
              ElementsAre(HasSubstr("another seed")));
  double shared = 0;
  EXPECT_THAT(findings_for([&](int step, Random& random) {
                return step == 0 ? shared = random.uniform() : shared;
              }),
              ElementsAre(HasSubstr("they share state")));
}

TEST(EnvironmentCheck, FindsObservationsThatAreNotWritten) {
  for (const int skipped_step : {2, 5}) {
    Rig rig;
    rig.script({Space::box({1}, {0}, {1}), Space::discrete(2), 5},
               [&](int step, Action, Random& random, Observation observation) {
                 if (step != skipped_step) observation.set({random.uniform()});
                 return Outcome{};
               });
    rig.configure("Scripted", "a3c");
    EXPECT_THAT(check_environment(rig.experiment->model.env, {20, 60}).findings,
                ElementsAre(HasSubstr("unwritten")));
  }
}

TEST(EnvironmentCheck, FindsStateThatSaveLeavesOut) {
  class Forgetful final : public EnvironmentWith<int> {
    void reset(Random& random, Observation observation) override {
      observation.set({hidden_ = random.uniform()});
    }
    Outcome step(Action /*action*/, Random& /*random*/, Observation observation) override {
      observation.set({++hidden_});
      return {};
    }
    double hidden_ = 0;
  };
  Rig rig;
  rig.catalog.add_env("Forgetful", "", [](const Options&) {
    return EnvFactory::of({Space::box({1}, {0}, {99}), Space::discrete(2), 5},
                          [] { return std::make_unique<Forgetful>(); });
  });
  rig.configure("Forgetful", "a3c");
  EXPECT_THAT(check_environment(rig.experiment->model.env, {20, 60}).findings,
              ElementsAre(HasSubstr("save and load")));
}

}  // namespace
}  // namespace troupe::test
