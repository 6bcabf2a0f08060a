#include <gmock/gmock.h>

#include "builtin_agents.h"
#include "builtin_envs.h"
#include "env_check.h"
#include "game_check.h"
#include "modules.h"
#include "support/lone.h"
#include "support/vectors.h"

namespace troupe::test {
namespace {

TEST(Conformance, EveryBuiltInEnvironmentKeepsTheContract) {
  Catalog catalog;
  add_builtin_envs(catalog, find_entry_point);
  ASSERT_GE(catalog.envs().size(), 11U);
  Rig rig;
  for (const auto& [id, entry] : catalog.envs()) {
    rig.configure(id, "ppo");
    const EnvSetup& env = rig.experiment->model.env;
    const EnvReport report = env.spec().game ? check_game(*rig.experiment, env, {300, 600})
                                             : check_environment(env, {300, 600});
    EXPECT_EQ(report.steps, 300) << id;
    EXPECT_TRUE(report.saves) << id;
    EXPECT_THAT(report.findings, testing::IsEmpty()) << id;
    EXPECT_FALSE(entry.help.empty()) << id;
  }
}

constexpr std::array kClassicTasks{"CartPole-v1", "Acrobot-v1", "MountainCar-v0",
                                   "MountainCarContinuous-v0", "Pendulum-v1"};

TEST(ClassicControl, MatchesGymnasiumStepForStep) {
  const Json records = recorded("gymnasium");
  for (const char* id : kClassicTasks) {
    Lone env(id);
    EXPECT_EQ(env.spec().time_limit, records[id]["time_limit"]) << id;
    ASSERT_EQ(records[id]["trajectories"].size(), 19U);
    for (const Json& trajectory : records[id]["trajectories"]) {
      env.set_state(trajectory["state"].get<Values>());
      for (const Json& step : trajectory["steps"]) {
        const Outcome outcome = env.step(step[0].get<double>());
        ASSERT_LT(worst_error(env.seen[0].values(), step[1].get<Values>()), 5e-6)
            << id << " " << step;
        ASSERT_NEAR(outcome.reward, step[2].get<double>(), 1e-5) << id << " " << step;
        ASSERT_EQ(outcome.terminated, step[3].get<bool>()) << id << " " << step;
      }
    }
  }
}

TEST(ClassicControl, HasGymnasiumsBoundsAndStartingStates) {
  const Json records = recorded("gymnasium");
  for (const char* id : kClassicTasks) {
    Lone env(id);
    const std::size_t size = env.seen[0].type.size();
    Values lowest(size, INFINITY);
    Values highest(size, -INFINITY);
    for (int i = 0; i < 2000; ++i) {
      env.reset();
      for (std::size_t j = 0; j < size; ++j) {
        lowest[j] = std::min<double>(lowest[j], env.seen[0].as<float>()[j]);
        highest[j] = std::max<double>(highest[j], env.seen[0].as<float>()[j]);
      }
    }
    const auto bounds = records[id]["bounds"].get<std::vector<Values>>();
    const auto starts = records[id]["start_bounds"].get<std::vector<Values>>();
    for (std::int64_t j = 0; j < std::ssize(lowest); ++j) {
      const Space& space = env.spec().observation;
      EXPECT_LT(worst_error({std::max(space.low(j), -1e300), std::min(space.high(j), 1e300)},
                            {bounds[0][j], bounds[1][j]}),
                1e-6)
          << id;
      const double slack = 0.02 * (starts[1][j] - starts[0][j]);
      EXPECT_NEAR(lowest[j], starts[0][j], slack) << id;
      EXPECT_NEAR(highest[j], starts[1][j], slack) << id;
    }
  }
}

TEST(PaddleDuel, IsRarelyWonByRandomOrConstantPlay) {
  Lone env("PaddleDuelSmall-v0");
  Random random(1);
  for (const int constant : {-1, 0, 1, 2}) {
    double wins = 0;
    for (int game = 0; game < 500; ++game) {
      env.reset();
      for (int step = 0; step < env.spec().time_limit; ++step) {
        if (env.step(constant < 0 ? random.below(3) : constant).terminated) break;
      }
      wins += env.metric(env.spec().metrics.at(0));
    }
    EXPECT_LT(wins / 500, 0.05) << "action " << constant;
  }
}

}  // namespace
}  // namespace troupe::test
