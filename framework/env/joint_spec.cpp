#include "joint_spec.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "spec_json.h"

namespace troupe {
namespace {

using Leaves = std::vector<std::pair<std::string, Space>>;

/// Without bounds, since a player that waits need not have written anything.
Space any_of_type(const TensorType& type) {
  return Space::box(type.shape, {-INFINITY}, {INFINITY}, type.dtype);
}

void add_leaves(const Space& space, const std::string& name, Leaves& leaves) {
  for (std::size_t i = 0; i < space.parts().size(); ++i)
    add_leaves(space.parts()[i], name + "." + space.keys()[i], leaves);
  if (!space.is_composite()) leaves.emplace_back(name, any_of_type(space.type()));
}

void require_sound(const GameSpec& game) {
  if (game.players.empty() || game.players.size() > kMostPlayers)
    throw Error(
        fmt::format("a game has 1 to {} players, not {}", kMostPlayers, game.players.size()));
  std::set<std::string> names;
  for (const Player& player : game.players) {
    if (player.name.empty() || !names.insert(player.name).second)
      throw Error(
          fmt::format("each player needs a name of its own, which \"{}\" is not", player.name));
    if (player.action.is_composite())
      throw Error("the actions of " + player.name + " cannot be a dict or a tuple");
  }
}

}  // namespace

JointLayout::JointLayout(const GameSpec& game) {
  Part next{kStatuses + 1};
  for (const Player& player : game.players) {
    next.leaves = leaf_types(player.observation).size();
    next.actions = player.action.type().size();
    players.push_back(next);
    next.first_leaf += next.leaves + (player.action_masks ? 1 : 0);
    next.first_action += next.actions;
  }
  state = {next.first_leaf, game.state ? leaf_types(*game.state).size() : 0, next.first_action};
}

EnvSpec joint_spec(const GameSpec& game) {
  require_sound(game);
  const Shape each{std::ssize(game.players)};
  // The rewards pass as their bits, so that nothing replaces one that is not finite.
  Leaves leaves{{"(rewards)", any_of_type({DType::i64, each})},
                {"(statuses)", any_of_type({DType::u8, each})}};
  for (const Player& player : game.players) {
    add_leaves(player.observation, player.name, leaves);
    const auto choices = mask_size({player.observation, player.action, 0, player.action_masks});
    if (player.action_masks) {
      leaves.emplace_back(player.name + " (mask)",
                          any_of_type({DType::u8, {static_cast<std::int64_t>(choices)}}));
    }
  }
  if (game.state) add_leaves(*game.state, "(state)", leaves);
  const auto actions = static_cast<std::int64_t>(JointLayout(game).state.first_action);
  return {.observation = Space::dict(leaves),
          .action = any_of_type({DType::f32, {actions}}),
          .time_limit = game.time_limit,
          .metrics = game.metrics,
          .game = std::make_shared<GameSpec>(game)};
}

EnvSpec player_spec(const EnvSpec& joint, int player) {
  const Player& own = joint.game->players.at(player);
  EnvSpec spec{own.observation,  own.action,    joint.time_limit,
               own.action_masks, joint.metrics, joint.game};
  spec.metrics.insert(spec.metrics.end(),
                      {"opponent/score", "opponent/version", "self_play/rating"});
  for (const Player& each : joint.game->players) spec.metrics.push_back("players/" + each.name);
  return spec;
}

EnvSpec whole_spec(const EnvSpec& spec) {
  if (!spec.game) return spec;
  EnvSpec whole = joint_spec(*spec.game);
  whole.metrics = spec.metrics;
  if (!spec.metrics.empty() && spec.metrics.back() == "players/" + spec.game->players.back().name)
    whole.metrics.resize(first_game_metric(spec));
  return whole;
}

std::vector<std::string> metric_keys(const EnvSpec& spec) {
  std::vector<std::string> keys = spec.metrics;
  for (std::size_t i = 0; i < (spec.game ? first_game_metric(spec) : keys.size()); ++i)
    keys[i].insert(0, "env/");
  return keys;
}

}  // namespace troupe
