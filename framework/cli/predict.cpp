#include <fmt/core.h>

#include <cstdio>

#include <nlohmann/json.hpp>
#include "commands.h"
#include "predictor.h"

namespace troupe::cli {
namespace {

constexpr std::size_t kMaxLineBytes = 64 << 20;

/// Returns false at the end of the input. Of a line over the limit it keeps one byte too many.
bool read_line(std::string& line) {
  line.clear();
  int c = 0;
  while ((c = getchar_unlocked()) != EOF && c != '\n') {
    if (line.size() <= kMaxLineBytes) line += static_cast<char>(c);
  }
  return c != EOF || !line.empty();
}

std::optional<std::string> player_in(const std::string& line,
                                     const std::optional<std::string>& usual) {
  const Json request = parse_json(line);
  if (!request.contains("player") || request["player"].is_null()) return usual;
  if (!request["player"].is_string()) throw ConfigError("player must be a name");
  return request["player"];
}

}  // namespace

int predict(const PlayArguments& arguments, const Catalog& catalog) {
  const TrainedRun run =
      TrainedRun::load(arguments, catalog, {.notice = print_notice, .plays = false});
  // Each player of a game has a memory and a stack of frames of its own.
  std::map<std::optional<std::string>, Predictor> predictors;
  const auto predictor_for = [&](const std::optional<std::string>& player) -> Predictor& {
    if (const auto found = predictors.find(player); found != predictors.end()) return found->second;
    std::optional<std::int64_t> seed = arguments.seed;
    if (!predictors.empty())
      seed = Random(seed.value_or(run.experiment->seed)).fork(predictors.size()).bits() >> 1;
    const Predictor::Settings settings{arguments.sample, arguments.temperature,
                                       arguments.probabilities, seed};
    return predictors.try_emplace(player, run.for_player(player), settings, print_notice)
        .first->second;
  };
  const bool is_game = run.experiment->game() != nullptr;
  if (!is_game || arguments.player) predictor_for(arguments.player);
  // A bad line is answered too, so that a caller who waits for each answer stays in step.
  int status = 0;
  std::string line;
  for (std::int64_t number = 1; read_line(line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    try {
      if (line.size() > kMaxLineBytes) throw ConfigError("it is over the limit of 64 MiB");
      print_result(predictor_for(is_game ? player_in(line, arguments.player) : arguments.player)
                       .answer(line) +
                   "\n");
    } catch (const ConfigError& error) {
      print_notice(fmt::format("error: line {}: {}", number, error.what()));
      print_result(error_line(error.what()) + "\n");
      status = 2;
    }
  }
  return status;
}

}  // namespace troupe::cli
