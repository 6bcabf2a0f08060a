// What is learned from when an environment crashes.
#include <gmock/gmock.h>

#include <set>

#include "replay_buffer.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

/// Step t shows and pays t, up to a time limit of 4. The `fatal`th call, counting resets, scribbles
/// on the observation and throws.
void script_crash(Rig& rig, int fatal) {
  rig.script(
      {Space::box({1}, {0}, {99}), Space::discrete(2), 4},
      [fatal, calls = std::make_shared<int>()](int step, Action, Random&, Observation observation) {
        observation.set({99});
        if (++*calls == fatal) throw Error("boom");
        observation.set({1.0 * step});
        return Outcome{1.0 * step};
      });
  rig.probe({.learn = [](Update& update) {
    const auto shown = [](const Observations& seen) { return reshape(seen.fields[0].value, {-1}); };
    const Batch& batch = update.batch();
    return concat({shown(batch.observations), update.at_next_step(shown(batch.observations), shown),
                   batch.truncated},
                  0);
  }});
}

TEST(Recovery, TheEpisodeIsTruncatedAtItsLastGoodObservation) {
  Rig rig;
  script_crash(rig, 4);  // the third step
  rig.configure("Scripted", "probe", {"agent.rollout_steps=5", "env.max_restarts=1"});
  rig.start();
  rig.rounds();
  EXPECT_EQ(rig.probed(), (Values{0, 1, 0, 1, 2, /**/ 1, 2, 1, 2, 3, /**/ 0, 1, 0, 0, 0}));
  EXPECT_EQ(rig.learner->progress().episodes, 0);  // a cut episode has no return to report
}

TEST(Recovery, WhereverItCrashesEveryTransitionIsOneThatHappened) {
  for (int fatal = 1; fatal <= 30; ++fatal) {
    Rig rig;
    script_crash(rig, fatal);
    rig.configure("Scripted", "probe",
                  {"agent.rollout_steps=3", "actors.envs_each=2", "env.max_restarts=1"});
    rig.start();
    ReplayBuffer replay(rig.experiment->model.env, {.buffer_size = 99, .batch_size = 400}, 1, 2);
    for (int round = 0; round < 5; ++round) {
      rig.rounds();
      replay.add(rig.delivered.back().rollout(), 0);
      const Values rows = rig.probed();
      for (int row = 0; row < 6; ++row) EXPECT_EQ(rows[6 + row], rows[row] + 1) << fatal;
    }
    EXPECT_EQ(rig.restarts, 1);
    Random random(1);
    const Table sample = rig.sample(replay, 400, random);
    Values next = sample[ReplayBuffer::kSeen].values();
    for (double& step : next) ++step;
    EXPECT_EQ(std::set(next.begin(), next.end()), (std::set<double>{1, 2, 3, 4})) << fatal;
    EXPECT_EQ(sample[ReplayBuffer::kSeen + 1].values(), next) << fatal;
    EXPECT_EQ(sample[ReplayBuffer::kReward].values(), next) << fatal;
  }
}

TEST(Recovery, ASavedStateThatNoLongerLoadsCostsOnlyTheEpisodes) {
  struct Grown final : EnvironmentWith<std::array<int, 9>> {
    void reset(Random& /*random*/, Observation observation) override { observation.set({7}); }
    Outcome step(Action /*action*/, Random& /*random*/, Observation /*seen*/) override {
      return {};
    }
  };
  Rig rig;
  script_crash(rig, 0);
  rig.catalog.add_env("Grown", "", [](const Options&) {
    return EnvFactory::of({Space::box({1}, {0}, {99}), Space::discrete(2)},
                          [] { return std::make_unique<Grown>(); });
  });
  rig.configure("Scripted", "probe");
  rig.start();
  rig.rounds();
  const NamedTensors saved = rig.learner->checkpoint();
  rig.configure("Grown", "probe");
  rig.start({.resume = &saved});
  rig.rounds();
  EXPECT_EQ(rig.probed()[0], 7);
}

}  // namespace
}  // namespace troupe::test
