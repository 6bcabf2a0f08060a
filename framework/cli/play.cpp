// The command play: a person takes one seat of a game.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <iostream>
#include <random>

#include "commands.h"
#include "text.h"

namespace troupe::cli {
namespace {

struct InputHasEnded {};

class Person final : public Chooser {
 public:
  Person(const Model& model, std::function<bool()> show_game)
      : Chooser(model), show_game_(std::move(show_game)) {}

  void choose(std::span<Seat* const> seats, std::uint64_t /*random_key*/) override {
    Seat& seat = *seats[0];
    if (!show_game_()) show_observation(seat);
    const std::span<const std::uint8_t> mask = mask_of(seat);
    const auto first = static_cast<std::int64_t>(model_.env.spec().action.low(0));
    std::vector<std::string> allowed;
    for (std::int64_t choice = 0; choice < model_.env.action_counts[0]; ++choice) {
      if (mask.empty() || mask[choice] != 0) allowed.push_back(std::to_string(first + choice));
    }
    for (std::string line;; print_result("that is not allowed\n")) {
      print_result(fmt::format("your move ({}): ", join(allowed, " ")));
      if (!std::getline(std::cin, line)) throw InputHasEnded();
      if (std::ranges::count(allowed, trim(line)) == 0) continue;
      seat.move[0] = std::stof(line);
      return;
    }
  }

 private:
  void show_observation(const Seat& seat) const {
    for (std::size_t i = 0; i < model_.env.fields.size(); ++i) {
      const Field& field = model_.env.fields[i];
      if (field.for_critic) continue;
      HostTensor values(field.stacked);
      std::memcpy(values.bytes.data(), &seat.seen[offset_of(i)], values.bytes.size());
      print_result(fmt::format("{}: {:.4g}\n", field.label(), fmt::join(values.values(), " ")));
    }
  }

  std::function<bool()> show_game_;  ///< False if the game has no text.
};

}  // namespace

int play(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run =
      TrainedRun::load(arguments, catalog, {.notice = print_notice, .draws = true});
  const Experiment& experiment = *run.experiment;
  const GameSpec* game = experiment.game();
  if (game == nullptr || game->players.size() < 2)
    throw ConfigError(experiment.model.env.id +
                      " has only one player, so there is nobody to play against");
  const int own = arguments.player ? find_player(*game, *arguments.player) : 0;
  if (game->players[own].action.kind() != Space::Kind::discrete)
    throw ConfigError("a person can play only Discrete actions, not " +
                      to_string(game->players[own].action));

  std::unique_ptr<PlayLoop> loop;
  const auto show_game = [&] {
    const std::string text = loop->envs().render().text;
    print_result("\n" + text);
    return !text.empty();
  };
  MatchSettings settings{.rivals = {{[&](const Model& model, int) {
                           return std::make_unique<Person>(model, show_game);
                         }}},
                         .teams = {{}},
                         .greedy = !arguments.sample};
  for (int player = 0; player < std::ssize(game->players); ++player) {
    if (player != own) settings.teams[0].push_back(player);
  }
  const Random seed =
      random_stream(arguments.seed.value_or(std::random_device()()), Stream::playing);
  loop =
      play_matches(experiment, experiment.model, run.checkpoint.tensors,
                   {.count = experiment.model.env.fixed_batch.value_or(1), .seed = seed}, settings);
  run.load_into(loop->store());
  print_result(fmt::format("You are {}.\n", game->players[own].name));
  try {
    while (!loop->start_episodes()) {
    }
    while (loop->envs().finished().empty()) loop->step();
  } catch (const InputHasEnded&) {
    print_result("\n");
    return 0;
  }
  show_game();
  const double score =
      loop->envs()
          .finished()[0]
          .metrics[first_game_metric(experiment.model.env.spec()) + kOpponentScore];
  print_result(score < 0.5 ? "You win.\n" : score > 0.5 ? "You lose.\n" : "It is a draw.\n");
  return 0;
}

}  // namespace troupe::cli
