#include <gmock/gmock.h>

#include "hooks/ratings.h"
#include "joint_spec.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

const Settings kPool{"self_play.pool_size=3", "self_play.every_steps=60",
                     "self_play.sampling=win_rate", "self_play.rating_step=16"};

NamedTensors after(Rig& rig, int rounds, const LearnerStart& start = {}) {
  rig.start(start);
  rig.rounds(rounds);
  return rig.learner->checkpoint();
}

TEST(Ratings, FollowEloAndPrioritisedFictitiousSelfPlay) {
  EXPECT_EQ(rating_gain(1200, 1200, 1, 16), 8);
  EXPECT_NEAR(rating_gain(1600, 1200, 0, 11), -10, 1e-12);
  EXPECT_LT(
      worst_error(chances_by_win_rate({0.2, 0.5, 0.8}), {0.64 / 0.93, 0.25 / 0.93, 0.04 / 0.93}),
      1e-12);
  EXPECT_EQ(chances_by_win_rate({1, 1}), (Values{0.5, 0.5}));
}

TEST(SelfPlay, TheCheckpointHoldsTheLearnerAndThePoolStaysAsItWas) {
  Rig rig;
  rig.configure_small("TicTacToe-v0", "ppo", {"self_play.latest_share=0"});
  rig.start();
  const std::vector<float> first = rig.weights();
  rig.rounds(3);
  EXPECT_EQ(rig.learner->credits().newest()->pool.at(0)->weights(), first);
  const std::vector<float> learned = rig.weights();
  EXPECT_NE(learned, first);
  const NamedTensors checkpoint = rig.learner->checkpoint();
  EXPECT_EQ(load_weights(checkpoint, "", rig.experiment->model.layout), learned);
}

TEST(SelfPlay, ThePoolIsBoundedAndComesBackInAResume) {
  Rig rig;
  rig.configure_small("TicTacToe-v0", "ppo", kPool);
  const NamedTensors checkpoint = after(rig, 30);
  const Progress before = rig.learner->progress();
  ASSERT_EQ(before.pool.size(), 3);
  const double rating = rig.metric("self_play/rating");
  EXPECT_NE(rating, kFirstRating);
  rig.start({.resume = &checkpoint});
  EXPECT_EQ(rig.metric("self_play/rating"), rating);
  for (std::size_t i = 0; i < 3; ++i) {
    const PoolStanding now = rig.learner->progress().pool.at(i), &then = before.pool[i];
    EXPECT_EQ(std::tie(now.version, now.rating, now.games, now.learner_score),
              std::tie(then.version, then.rating, then.games, then.learner_score));
  }
}

TEST(SelfPlay, TheLearnerTakesEachSeatInTurn) {
  Rig rig;
  rig.configure("TicTacToe-v0", "ppo",
                {"self_play.latest_share=0", "actors.count=1", "actors.envs_each=1"});
  after(rig, 1);
  const std::size_t first = first_game_metric(rig.experiment->model.env.spec()) + kFirstReturn;
  const std::vector<Episode>& games = rig.delivered[0].report.episodes;
  ASSERT_GT(games.size(), 10);
  for (std::size_t game = 0; game < games.size(); ++game) {
    EXPECT_FALSE(std::isnan(games[game].metrics[first + game % 2]));
    EXPECT_TRUE(std::isnan(games[game].metrics[first + 1 - game % 2]));
  }
}

TEST(GameRuns, ResumeExactlyWithEveryAgent) {
  Settings pipelined = kPool;
  pipelined.emplace_back("actors.sync=pipelined");
  const std::vector<std::pair<std::string, Settings>> cases{
      {"TicTacToe-v0", kPool},
      {"TicTacToe-v0", pipelined},
      {"ConnectFour-v0", {"network.memory=lstm", "network.memory_units=4", "env.frame_stack=2"}},
      {"PaddleMatch-v0", {"policies.own.players=right", "actors.send=rollouts"}},
      {"Spread-v0", {R"(env.critic_only=["state"])"}}};
  Rig rig;
  int compared = 0;
  for (const std::string& agent : rig.general_agents()) {
    for (auto [env, settings] : cases) {
      SCOPED_TRACE(agent + " on " + env + " with " + settings.back());
      const bool is_refused =
          learns_from_records(agent) ||
          (agent == "pathnet" && (env == "PaddleMatch-v0" || env == "TicTacToe-v0"));
      settings.insert(settings.begin(), "actors.sync=lockstep");
      if (is_refused || !rig.configure_small(env, agent, settings)) continue;
      const NamedTensors unbroken = after(rig, 9);
      const NamedTensors part = after(rig, 4);
      if (rig.experiment->model.traits.replay) continue;  // whose records are in the run folder
      EXPECT_TRUE(after(rig, 5, {.resume = &part}) == unbroken);
      ++compared;
    }
  }
  EXPECT_GE(compared, 5 * 4);
}

}  // namespace
}  // namespace troupe::test
