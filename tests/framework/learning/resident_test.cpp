#include "troupe/resident.h"

#include <gmock/gmock.h>

#include "support/rig.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

/// A random walk that has masks, a metric, real endings and, on request, a fault at its third step.
struct Walk {
  enum Fault : std::uint8_t { kNone, kReward, kObservation, kMask, kMetric, kSize };
  struct State {
    double place;
    int steps;
  };

  void reset(State& state, Random& random, ResidentObservation observation) const {
    state = {random.normal(), 0};
    show(state, observation);
  }
  ResidentOutcome step(State& state, Action action, Random& random,
                       ResidentObservation observation) const {
    state = {state.place + action.choices[0] - 1 + random.uniform(-0.5, 0.5), state.steps + 1};
    show(state, observation);
    return {has(kReward, state) ? INFINITY : 3 * state.place, std::abs(state.place) > 2.5};
  }
  void metrics(const State& state, std::span<double> values) const {
    values[0] = fault == kMetric ? INFINITY : state.place;
  }

  bool has(Fault which, const State& state) const { return fault == which && state.steps == 3; }
  void show(const State& state, ResidentObservation observation) const {
    has(kSize, state) ? observation.set(1)
                      : observation.set(state.place, has(kObservation, state) ? NAN : state.steps);
    for (int choice = 0; choice < 3; ++choice)
      observation.action_mask()[choice] = choice != state.steps % 3 && !has(kMask, state) ? 1 : 0;
  }

  Fault fault;
};

class Resident : public testing::Test {
 protected:
  Resident() {
    rig_.catalog.add_env("Walk", "", [](const Options& options) {
      return resident_env({Space::box({2}, {-99}, {99}), Space::discrete(3), 9, true, {"place"}},
                          Walk{static_cast<Walk::Fault>(options.integer("fault", 0, {}, ""))});
    });
  }

  bool configure(const std::string& env, const std::string& agent, Settings settings,
                 bool resident = true) {
    settings.insert(settings.begin(),
                    {"actors.sync=lockstep", "actors.send=rollouts", "env.time_limit=4",
                     resident ? "actors.resident=true" : "actors.resident=false"});
    return rig_.configure_small(env, agent, settings).has_value();
  }

  NamedTensors after(int rounds, const LearnerStart& start = {}) {
    rig_.start(start);
    rig_.rounds(rounds);
    return rig_.learner->checkpoint();
  }

  Rig rig_;
};

const std::vector<std::pair<std::string, Settings>> kCases{
    {"CartPole-v1", {"env.time_limit=12"}},
    {"Walk", {"env.frame_stack=3", "env.reward_clip=2"}},
    {"Walk", {"network.memory=lstm", "network.memory_units=4", "env.time_limit=2"}},
    {"Pendulum-v1", {"env.action_repeat=3", "env.time_limit=7", "normalize.form=clipped"}},
    {"BrickBreakerState-v0", {"env.time_limit=0"}}};

// The ordinary way shares none of the stepping, resetting, bootstrapping or measuring.
TEST_F(Resident, EveryAgentLearnsWhatItLearnsFromOrdinaryActors) {
  int compared = 0;
  for (const std::string& agent : rig_.general_agents()) {
    for (const auto& [env, settings] : kCases) {
      if (!configure(env, agent, settings, false)) continue;
      SCOPED_TRACE(agent + " on " + env);
      const NamedTensors expected = after(6);
      ASSERT_TRUE(configure(env, agent, settings));
      const NamedTensors actual = after(6);
      for (const auto& [name, tensor] : expected) {
        if (name.starts_with("state/actor/")) continue;
        EXPECT_LT(worst_error(actual.at(name).values(), tensor.values()), 1e-5) << name;
      }
      ++compared;
    }
  }
  EXPECT_GE(compared, 7 * 3);
}

TEST_F(Resident, ResumesExactlyAlsoAfterARoundThatWasHalted) {
  auto cases = kCases;
  cases.push_back(
      {"CartPole-v1",
       {R"(next_tasks=[{"start_step": 60, "env": {"id": "CartPole-v1", "time_limit": 3}}])"}});
  for (const auto& [env, settings] : cases) {
    ASSERT_TRUE(configure(env, "ppo", settings));
    const NamedTensors unbroken = after(5);
    const NamedTensors part = after(2);
    for (const Credit& credit : std::exchange(rig_.learner->granted(), {})) {
      credit.delivery->version = credit.snapshot->version;
      rig_.learner->receive(credit.delivery);
    }
    EXPECT_FALSE(rig_.learner->begin_round(std::atomic<bool>(true)));
    const NamedTensors halted = rig_.learner->checkpoint();
    EXPECT_TRUE(after(3, {.resume = &part}) == unbroken) << env;
    EXPECT_TRUE(after(3, {.resume = &halted}) == unbroken) << env;
  }
}

// No pole falls within two steps, so each of 3,000 environments has 5 episodes that pay 2.
TEST_F(Resident, CountsEveryEpisodeThoughItListsOnlyTheLast) {
  configure(
      "CartPole-v1", "a3c",
      {"env.time_limit=2", "actors.count=1", "actors.envs_each=3000", "agent.rollout_steps=10"});
  after(1);
  EXPECT_EQ(rig_.learner->progress().episodes, 15'000);
  EXPECT_EQ(rig_.learner->tally().returns.total, 30'000);
  EXPECT_EQ(rig_.learner->progress().recent.mean_return, 2);
}

TEST_F(Resident, NamesAValueThatIsNotSound) {
  int fault = 0;
  for (const char* message :
       {"the reward is not finite", "observation is not finite", "allows no action",
        "a metric is not finite", "it set 1 values of an observation that has 2"}) {
    configure("Walk", "a3c", {"env.options.fault=" + std::to_string(++fault)});
    EXPECT_THAT(error_of([&] { after(3); }), HasSubstr(message));
  }
}

TEST_F(Resident, RefusesWhatItCannotRun) {
  const auto refusal = [&](const char* env, const char* agent, const char* setting) {
    return error_of([&] { rig_.configure(env, agent, {"actors.resident=true", setting}); });
  };
  EXPECT_THAT(refusal("PickOrder-v0", "ppo", "seed=1"), HasSubstr("troupe/resident.h"));
  EXPECT_THAT(refusal("CartPole-v1", "dqn", "seed=1"), HasSubstr("learns from rollouts"));
  EXPECT_THAT(refusal("CartPole-v1", "ppo", "actors.sync=async"), HasSubstr("must be lockstep"));
  EXPECT_THAT(refusal("CartPole-v1", "ppo", "agent.rollout_steps=5000"), HasSubstr("at most 4096"));
}

}  // namespace
}  // namespace troupe::test
