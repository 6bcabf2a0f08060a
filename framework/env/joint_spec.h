// Below the acting, a game is one environment. Its action is all players' actions side by side, as
// f32. Its observation has these leaves: the rewards, the statuses, then each player's leaves and
// mask, then the state's. So batches, processes and simulators carry games as they carry any other.
#pragma once

#include "troupe/game.h"

namespace troupe {

constexpr std::size_t kMostPlayers = 256;

/// Where a game's parts lie in its joint observation and action.
struct JointLayout {
  /// An f64 and a `Turn::Status` for each player.
  static constexpr std::size_t kRewards = 0, kStatuses = 1;

  struct Part {
    std::size_t first_leaf, leaves;  ///< A player's mask follows these, if it has one.
    std::size_t first_action = 0, actions = 0;
  };

  explicit JointLayout(const GameSpec& game);

  std::vector<Part> players;
  Part state{};
};

/// Throws `Error` if the game's spec is not sound.
EnvSpec joint_spec(const GameSpec& game);
/// The spec as one player has it. Its metrics are the game's, and then those below.
EnvSpec player_spec(const EnvSpec& joint, int player);
/// Undoes `player_spec`, and leaves any other spec as it is.
EnvSpec whole_spec(const EnvSpec& spec);

/// The metrics that every game has, after its own: these, and then each player's return.
enum GameMetric : std::uint8_t { kOpponentScore, kOpponentVersion, kRating, kFirstReturn };
/// Where those begin among the metrics of a player's spec.
inline std::size_t first_game_metric(const EnvSpec& spec) {
  return spec.metrics.size() - kFirstReturn - spec.game->players.size();
}
/// Each metric's key in the logs, for the spec of an environment or of a player.
std::vector<std::string> metric_keys(const EnvSpec& spec);

}  // namespace troupe
