// How the steps of a game become each player's own. All values are worked out by hand, with gamma
// 0.9.
#include <gmock/gmock.h>

#include <set>

#include "joint_spec.h"
#include "support/rig.h"
#include "troupe/distribution.h"
#include "troupe/returns.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

constexpr int kA = 0, kB = 1;

/// A game from two functions of the step, which is 0 at a reset.
struct Plot {
  int players = 2;
  std::function<void(int step, Moves moves, Turn& turn)> play;
  std::function<double(int step, int player, double drawn)> seen = [](int, int, double) {
    return 0;
  };
  std::int64_t time_limit = 0;
};

struct Progression {
  int step;
  double drawn;
};

class PlottedGame final : public GameWith<Progression> {
 public:
  explicit PlottedGame(Plot plot) : plot_(std::move(plot)) {}

  void reset(Random& random, Turn& turn) override {
    state_ = {0, random.uniform()};
    plot_.play(0, Moves(), turn);
  }
  void step(Moves moves, Random& /*random*/, Turn& turn) override {
    plot_.play(++state_.step, moves, turn);
  }
  void observe(int player, Observation observation) const override {
    observation.set({plot_.seen(state_.step, player, state_.drawn)});
  }
  void observe_state(Observation observation) const override { observe(kB, observation); }

 private:
  Plot plot_;
};

class Games : public testing::Test {
 protected:
  /// A value is the number that is seen, or with a central critic the state. The targets come
  /// first.
  static Expr estimates(Update& update, double lambda) {
    const auto value_of = [](const Observations& seen) {
      return reshape(seen.for_critic().fields.back().value, {-1});
    };
    const Batch& batch = update.batch();
    const Expr values = value_of(batch.observations);
    const auto [targets, advantages] =
        generalized_advantages(batch, values, update.at_next_step(values, value_of), 0.9, lambda);
    return concat({targets, advantages}, 0);
  }

  void play(const Plot& plot, const Probe& probe, int rollout_steps, Settings settings = {},
            int rounds = 1) {
    rig_ = std::make_unique<Rig>();
    const Space number = Space::box({1}, {-999}, {999});
    GameSpec spec{.time_limit = plot.time_limit, .state = number};
    for (int player = 0; player < plot.players; ++player)
      spec.players.push_back(
          {std::string(1, static_cast<char>('A' + player)), number, Space::discrete(2)});
    rig_->catalog.add_env("Plotted", "", [=](const Options&) {
      return game_env(spec, [=] { return std::make_unique<PlottedGame>(plot); });
    });
    rig_->probe(probe);
    settings.insert(settings.end(), {kRaw, "agent.rollout_steps=" + std::to_string(rollout_steps)});
    rig_->configure("Plotted", "probe", settings);
    rig_->start();
    rig_->rounds(rounds);
  }

  Values estimated(const Plot& plot, int rollout_steps, double lambda,
                   const Settings& settings = {}) {
    play(plot, {.learn = [=](Update& update) { return estimates(update, lambda); }}, rollout_steps,
         settings);
    return rig_->probed();
  }

  /// One column of `Rollout::acted`, over all deliveries, for each stream.
  std::map<int, Values> acted(Rollout::Acted which) const {
    std::map<int, Values> streams;
    for (const Delivery& delivery : rig_->delivered) {
      const Rollout& rollout = delivery.rollout();
      const Values rows = rollout.acted[which].values();
      for (std::int64_t column = 0; column < rollout.envs; ++column) {
        for (std::int64_t step = 0; step < rollout.steps; ++step)
          streams[rollout.streams[column]].push_back(rows[step * rollout.envs + column]);
      }
    }
    return streams;
  }

  /// Each player's return in each game.
  std::vector<Values> scores() const {
    std::vector<Values> games;
    const std::size_t first = first_game_metric(rig_->experiment->model.env.spec()) + kFirstReturn;
    for (const Delivery& delivery : rig_->delivered) {
      for (const Episode& episode : delivery.report.episodes)
        games.emplace_back(episode.metrics.begin() + static_cast<std::ptrdiff_t>(first),
                           episode.metrics.end());
    }
    return games;
  }

  std::unique_ptr<Rig> rig_;
};

void win(int winner, Turn& turn) {
  turn.pay(winner, 1);
  turn.pay(1 - winner, -1);
  turn.end();
}

void b_wins_the_fourth_move(int step, Moves /*moves*/, Turn& turn) {
  step == 4 ? win(kB, turn) : turn.acts(step % 2);
}

// Rows go step by step, and within a step by player.
TEST_F(Games, ARewardOnAnothersTurnReachesTheLastOwnStep) {
  const Plot plot{2, b_wins_the_fourth_move,
                  [](int step, int player, double) { return player == kA ? 0.2 + 0.1 * step : 0; }};
  Values rows = estimated(plot, 2, 1);
  rows.resize(4);
  EXPECT_LT(worst_error(rows, {-0.9, 0.9, -1, 1}), 1e-6);
  rows = estimated(plot, 2, 0.5);
  EXPECT_LT(worst_error({rows[4], rows[6]}, {-0.47, -1.4}), 1e-6);
}

TEST_F(Games, TheNextObservationIsThePlayersOwn) {
  const Plot plot{2, b_wins_the_fourth_move, [](int step, int player, double) {
                    return 10 * (player + 1) + (step >= 2 ? 1 : 0);
                  }};
  EXPECT_NEAR(estimated(plot, 2, 0)[0], 9.9, 1e-5);
}

TEST_F(Games, AStepThatIsOpenAtTheEndOfARolloutIsKept) {
  const auto rotate = [](int step, Moves, Turn& turn) {
    for (int player = 0; player < 3 && step > 0; ++player) turn.pay(player, 1);
    step == 12 ? turn.end() : turn.acts(step % 3);
  };
  play({3, rotate}, {}, 1, {}, 4);
  EXPECT_EQ(acted(Rollout::kReward),
            (std::map<int, Values>{{0, {3, 3, 3, 3}}, {1, {3, 3, 3, 2}}, {2, {3, 3, 3, 1}}}));
  EXPECT_EQ(scores(), (std::vector<Values>{{12, 12, 12}}));
}

TEST_F(Games, APlayerThatNeverHadATurnIsScoredAndLearnsNothing) {
  play({2, [](int step, Moves, Turn& turn) { step == 0 ? turn.acts(kA) : win(kB, turn); }}, {}, 1);
  EXPECT_EQ(acted(Rollout::kReward), (std::map<int, Values>{{kA, {-1, -1}}}));
  EXPECT_EQ(scores(), (std::vector<Values>{{-1, 1}, {-1, 1}}));
}

TEST_F(Games, ADeathEndsOnlyThatPlayersEpisodeAndLeavesNoPadding) {
  int moves_of_a = 0;
  const auto a_dies = [&](int step, Moves moves, Turn& turn) {
    for (int player = 0; player < 2; ++player) {
      const int life = player == kA ? 2 : 5;
      if (step > 0 && step <= life) turn.pay(player, 1);
      if (step <= life) step == life ? turn.terminate(player) : turn.acts(player);
    }
    if (moves.has(kA)) ++moves_of_a;
    if (step == 5) turn.end();
  };
  play({2, a_dies}, {}, 1, {}, 7);  // two games
  EXPECT_EQ(acted(Rollout::kReward),
            (std::map<int, Values>{{kA, Values(4, 1)}, {kB, Values(10, 1)}}));
  EXPECT_EQ(acted(Rollout::kTerminated),
            (std::map<int, Values>{{kA, {0, 1, 0, 1}}, {kB, {0, 0, 0, 0, 1, 0, 0, 0, 0, 1}}}));
  EXPECT_EQ(scores(), (std::vector<Values>{{2, 5}, {2, 5}}));
  EXPECT_EQ(rig_->learner->progress().recent.mean_length, 5);
  EXPECT_EQ(moves_of_a, 4);
}

TEST_F(Games, ATimeLimitBootstrapsFromTheLastObservationAlsoWithACentralCritic) {
  const auto a_ends = [](int step, Moves, Turn& turn) {
    for (const int player : {kA, kB}) step == 0 ? turn.acts(player) : turn.pay(player, 1);
    if (step == 1) turn.terminate(kA);
  };
  const Plot plot{2, a_ends, [](int step, int, double) { return step == 0 ? 100 : 10; }, 1};
  for (const Settings& settings : {Settings{}, Settings{R"(env.critic_only=["state"])"}})
    EXPECT_LT(worst_error(estimated(plot, 1, 1, settings), {1, 10, -99, -90}), 1e-6);
}

TEST_F(Games, NeitherCopiesNorPlayersShareTheirRandomness) {
  const auto both_act = [](int, Moves, Turn& turn) {
    for (const int player : {kA, kB}) turn.acts(player);
  };
  const Probe uniform{[](const Observations& seen, bool) {
    return Decision{
        categorical(seen.first.graph().constant({DType::f32, {seen.first.size(), 2}}, {0}), {2})
            ->sample()};
  }};
  play({2, both_act, [](int, int, double drawn) { return drawn; }}, uniform, 1000,
       {"actors.envs_each=4"});
  const Values seen = rig_->delivered[0].rollout().seen[0].values();
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 4);
  const std::map<int, Values> actions = acted(Rollout::kAction);
  for (int stream = 1; stream < 8; ++stream) {
    int same = 0;
    for (int step = 0; step < 1000; ++step)
      same += actions.at(0)[step] == actions.at(stream)[step] ? 1 : 0;
    EXPECT_NEAR(same, 500, 64);  // four deviations
  }
}

TEST_F(Games, AMeanReturnIsOfEachPlayersOwnGames) {
  int games = 0;
  const auto b_comes_late = [&](int step, Moves, Turn& turn) {
    if (step == 0) ++games;
    step == 0 ? turn.acts(kA) : turn.pay(kA, games == 1 ? 1 : 3);
    if (games == 2) step == 0 ? turn.acts(kB) : turn.pay(kB, 10);
    if (step == 1) turn.end();
  };
  play({2, b_comes_late}, {}, 1);
  std::map<std::string, double> means;
  for (const auto& [name, mean] : rig_->learner->progress().recent.metrics) means[name] = mean;
  EXPECT_EQ(means.at("players/A"), 2);
  EXPECT_EQ(means.at("players/B"), 10);
}

TEST(MetricKeys, OfAnEnvironmentsOwnNeverPassForThoseOfAGame) {
  const Space one = Space::discrete(1);
  EXPECT_THAT(metric_keys({one, one, 0, false, {"players/A"}}),
              testing::ElementsAre("env/players/A"));
  EXPECT_THAT(metric_keys(player_spec(joint_spec({{{"A", one, one}}, 0, {"players/B"}}), 0)),
              testing::ElementsAre("env/players/B", "opponent/score", "opponent/version",
                                   "self_play/rating", "players/A"));
}

TEST_F(Games, FaultsAreRefusedByName) {
  const auto fault_of = [&](const std::function<void(int, Moves, Turn&)>& script,
                            const Settings& settings = {}) {
    return error_of([&] { play({2, script}, {}, 2, settings); });
  };
  EXPECT_THAT(fault_of([](int step, Moves moves, Turn& turn) {
                turn.acts(step == 0 ? kA : moves[kB].choices[0]);
              }),
              HasSubstr("the player 1, who was not asked to act"));
  EXPECT_THAT(fault_of([](int, Moves, Turn&) {}), HasSubstr("no player is to act"));
  EXPECT_THAT(fault_of([](int, Moves, Turn& turn) { turn.acts(2); }),
              HasSubstr("its players are 0 to 1"));
  EXPECT_THAT(fault_of([](int, Moves, Turn& turn) { turn.pay(kB, NAN); }),
              HasSubstr("B has a reward that is not finite"));
  EXPECT_THAT(fault_of(b_wins_the_fourth_move, {"policies.own.players=Z"}),
              HasSubstr("names no player in \"Z\""));
  EXPECT_THAT(fault_of(b_wins_the_fourth_move, {"policies.own.players=A", "self_play={}"}),
              HasSubstr("self_play"));
}

}  // namespace
}  // namespace troupe::test
