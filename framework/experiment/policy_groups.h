// The config's "policies" and "self_play" sections: who plays with which weights.
#pragma once

#include <array>

#include "config_file.h"
#include "troupe/game.h"
#include "troupe/options.h"

namespace troupe {

/// The sections that a policy may have of its own, each with the key that makes it stand alone.
constexpr std::array<std::pair<const char*, const char*>, 4> kPolicySections{
    {{"agent", "type"}, {"network", "type"}, {"optimizer", "type"}, {"normalize", "form"}}};

/// Players that share one policy.
struct PolicyGroup {
  std::string name;
  std::vector<int> players;
  bool is_frozen = false;
};

/// Gives the groups that `policies` lists, and one for each set of equal spaces among the other
/// players. The first that learns comes first, and is the run's main policy.
std::vector<PolicyGroup> group_players(const GameSpec& game, const Options& root);

/// Moves the main policy's own sections to the top level, where its settings always are.
Config with_main_policy_on_top(const Config& config);

/// Finds a player by its name, or throws `ConfigError` with the names that there are.
int find_player(const GameSpec& game, const std::string& name);

struct SelfPlaySettings {
  /// Unset if the section is left out. `learners` are the players of the main policy.
  static std::optional<SelfPlaySettings> read(const Options& root, const GameSpec* game,
                                              const std::vector<int>& learners);

  std::int64_t pool_size, every_steps;
  double latest_share, rating_step;
  bool by_win_rate;
  std::vector<std::vector<int>> teams;
};

}  // namespace troupe
