#include "game_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "clocks.h"
#include "game_loop.h"
#include "text.h"

namespace troupe {
namespace {

/// Notes all that the players see and earn.
class RandomGames final : public GameLoop {
 public:
  RandomGames(const Experiment& experiment, const EnvSetup& env, const EnvGroup& group)
      : GameLoop(env, group),
        turns(game().players.size()),
        is_paid(game().players.size()),
        experiment_(experiment) {
    for (std::size_t policy = 0; policy < experiment.policies.size(); ++policy)
      choosers_.push_back(std::make_unique<RandomChooser>(experiment.of_policy(policy).model));
  }

  VariableStore& store() override { throw Error("random players have no weights"); }

  /// Gives the number of steps, which is fewer if the time runs out. All games are then under way.
  std::int64_t play(std::int64_t most, double seconds) {
    const auto began = Stopwatch::Clock::now();
    for (std::int64_t steps = 0;; ++steps) {
      while (!start_episodes()) {
      }
      if (steps == most || Stopwatch::since(began) > seconds) return steps;
      while (!step()) {
      }
    }
  }

  std::size_t history = 0;  ///< A digest.
  std::vector<std::int64_t> turns;
  std::vector<bool> is_paid;
  Extent rewards;
  std::optional<std::string> out_of_bounds;

 private:
  Opponent take_seats(int /*env*/, std::int64_t /*game*/, std::span<Seat> seats,
                      Random& /*random*/) override {
    for (Seat& seat : seats)
      seat.state = {.chooser = static_cast<int>(experiment_.policy_of(seat.player)), .stream = 0};
    return {};
  }

  void note_reward(const Seat& seat) {
    rewards.add(seat.state.owed);
    is_paid[seat.player] = is_paid[seat.player] || seat.state.total_reward != 0;
    history = 31 * history + std::hash<double>()(seat.state.owed) + seat.player;
  }

  void on_turn(const Seat& seat) override {
    ++turns[seat.player];
    note_reward(seat);
    history += std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(seat.seen.data()), seat.seen.size()});
    const Chooser& chooser = *choosers_[seat.state.chooser];
    const EnvSetup& env = chooser.model().env;
    for (std::size_t i = 0; i < env.fields.size() && env.frame_stack == 1 && !out_of_bounds; ++i) {
      const std::vector<std::byte> aligned(&seat.seen[chooser.offset_of(i)],
                                           &seat.seen[chooser.offset_of(i + 1)]);
      if (const auto fault = value_fault(env.fields[i].space, aligned.data(), true))
        out_of_bounds = fmt::format("the {} of {} {}", env.fields[i].label(),
                                    game().players[seat.player].name, *fault);
    }
  }
  void on_ending(const Seat& seat, bool /*terminated*/) override { note_reward(seat); }

  const Experiment& experiment_;
};

void note_idle_players(const RandomGames& games, const GameSpec& game, EnvReport& report) {
  std::vector<std::string> idle, unpaid;
  for (std::size_t player = 0; player < game.players.size(); ++player) {
    if (games.turns[player] == 0) idle.push_back(game.players[player].name);
    if (games.turns[player] > 0 && !games.is_paid[player])
      unpaid.push_back(game.players[player].name);
  }
  if (!idle.empty())
    report.findings.push_back(
        fmt::format("{} never had a turn in {} steps", join(idle), report.steps));
  if (!unpaid.empty() && games.rewards.width() > 0)
    report.findings.push_back(
        fmt::format("{} never had a reward, though others had; is the loser paid?", join(unpaid)));
}

}  // namespace

EnvReport check_game(const Experiment& experiment, const EnvSetup& env, const EnvCheck& check) {
  const EnvGroup group{
      .count = env.fixed_batch.value_or(1), .seed = Random(1), .hooks = check.hooks};
  EnvReport report;
  std::vector<std::byte> saved;
  std::size_t first_history = 0, second_history = 0;
  std::int64_t half = 0;
  {
    RandomGames games(experiment, env, group);
    games.play(0, INFINITY);  // the time to start a process does not count
    const auto began = Stopwatch::Clock::now();
    half = games.play(check.steps / 2, check.seconds);
    first_history = std::exchange(games.history, 0);
    ByteWriter writer(saved);
    games.save(writer);
    report.steps = half + games.play(half, INFINITY);
    second_history = games.history;
    report.steps_per_second =
        static_cast<double>(report.steps * group.count) / Stopwatch::since(began);
    report.rewards = games.rewards;
    note_idle_players(games, *env.spec().game, report);
    if (games.out_of_bounds) report.findings.push_back(*games.out_of_bounds);
    if (games.envs().finished().empty() && env.time_limit == 0)
      report.findings.push_back(
          fmt::format("no game ended in {} steps; end it, or set env.time_limit", report.steps));
  }
  if (env.fixed_batch) return report;
  {
    RandomGames again(experiment, env, group);
    again.play(half, INFINITY);
    if (again.history != first_history) {
      report.findings.emplace_back(
          "the same seed gave another game; draw only from the generator that it is given");
      return report;
    }
  }
  RandomGames resumed(experiment, env, group);
  ByteReader reader(saved);
  report.saves = resumed.load(reader);
  if (report.saves && resumed.play(half, INFINITY) == half && resumed.history != second_history)
    report.findings.emplace_back(
        "a game went on otherwise after a save and a load; save all of its state");
  return report;
}

}  // namespace troupe
