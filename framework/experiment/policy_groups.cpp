#include "policy_groups.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "change_rules.h"
#include "config_changes.h"
#include "spec_json.h"
#include "special_options.h"
#include "text.h"

namespace troupe {
namespace {

std::vector<std::string> names_of(const GameSpec& game) {
  std::vector<std::string> names;
  names.reserve(game.players.size());
  for (const Player& player : game.players) names.push_back(player.name);
  return names;
}

/// `given` is a name or a list of them, in which * stands for any text.
std::vector<int> players_in(const Json& given, const GameSpec& game, const Options& options,
                            const std::string& key) {
  const std::vector<std::string> names = names_of(game);
  std::vector<int> players;
  for (const Json& pattern : given.is_array() ? given : Json::array({given})) {
    if (!pattern.is_string())
      options.refuse(key, "must name players, such as " + excerpt(names[0]));
    const std::string text = pattern;
    const std::size_t before = players.size();
    for (int player = 0; player < std::ssize(names); ++player) {
      if (text == names[player] || fnmatch(text.c_str(), names[player].c_str(), 0) == 0)
        players.push_back(player);
    }
    if (players.size() == before)
      options.refuse(key, "names no player in " + excerpt(text) + suggest(text, names));
  }
  if (players.empty()) options.refuse(key, "names no player");
  return players;
}

Json spaces_of(const Player& player) {
  return spec_to_json({player.observation, player.action, 0, player.action_masks});
}

bool is_frozen(const Json& policy) {
  return policy.is_object() && !policy.value("frozen", Json()).is_null();
}

/// "speaker" for "speaker_0". It must be a plain key of the config.
std::string name_for_group(std::string name, const std::vector<PolicyGroup>& groups) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  name.erase(name.find_last_not_of("_0123456789") + 1);
  if (name.empty()) name = "players";
  const auto is_taken = [&](const std::string& each) {
    return std::ranges::any_of(
        groups, [&](const PolicyGroup& group) { return same_name(group.name, each); });
  };
  std::string unique = name;
  for (int number = 2; is_taken(unique); ++number) unique = fmt::format("{}_{}", name, number);
  return unique;
}

PolicyGroup listed_group(const std::string& name, const Json& policy, const GameSpec& game,
                         const Options& policies) {
  if (!policy.is_object() || name.find_first_of("./~") != std::string::npos)
    policies.refuse(name, "must be an object, under a name without . / or ~");
  const Options own = policies.section(name);
  PolicyGroup group{name, players_in(policy.value("players", Json(name)), game, own, "players"),
                    is_frozen(policy)};
  const Player& first = game.players[group.players[0]];
  for (const int player : group.players) {
    const Player& other = game.players[player];
    if (spaces_of(other) == spaces_of(first)) continue;
    own.refuse("players",
               fmt::format("cannot share a policy: {} has {} and {}, but {} has {} and {}",
                           first.name, to_string(first.observation), to_string(first.action),
                           other.name, to_string(other.observation), to_string(other.action)));
  }
  return group;
}

}  // namespace

int find_player(const GameSpec& game, const std::string& name) {
  const std::vector<std::string> names = names_of(game);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw ConfigError("there is no player " + excerpt(name) + suggest(name, names));
  return static_cast<int>(found - names.begin());
}

std::vector<PolicyGroup> group_players(const GameSpec& game, const Options& root) {
  const Json* given = peek(root, "policies");
  const Json listed = given != nullptr ? *given : Json::object();
  const Options policies = root.section("policies");
  std::vector<PolicyGroup> groups;
  std::vector<bool> is_taken(game.players.size());
  for (auto policy = listed.begin(); policy != listed.end(); ++policy) {
    if (policy->is_null()) continue;
    for (const int player :
         groups.emplace_back(listed_group(policy.key(), *policy, game, policies)).players) {
      if (is_taken[player])
        policies.section(policy.key())
            .refuse("players", "names " + game.players[player].name + ", who has a policy already");
      is_taken[player] = true;
    }
  }
  const auto unlisted = std::ssize(groups);
  for (int player = 0; player < std::ssize(game.players); ++player) {
    if (is_taken[player]) continue;
    const auto alike =
        std::find_if(groups.begin() + unlisted, groups.end(), [&](const PolicyGroup& group) {
          return spaces_of(game.players[group.players[0]]) == spaces_of(game.players[player]);
        });
    alike != groups.end()
        ? alike->players.push_back(player)
        : groups.push_back({name_for_group(game.players[player].name, groups), {player}});
  }
  const auto main = std::ranges::find(groups, false, &PolicyGroup::is_frozen);
  if (main == groups.end()) root.refuse("policies", "are all frozen, so nothing would learn");
  std::rotate(groups.begin(), main, main + 1);
  return groups;
}

Config with_main_policy_on_top(const Config& config) {
  Config moved = config;
  const Json policies = config.given("policies");
  for (auto policy = policies.begin(); policies.is_object() && policy != policies.end(); ++policy) {
    if (!policy->is_object() || is_frozen(*policy)) continue;
    for (const auto& [section, stands_alone_with] : kPolicySections) {
      const Json own = policy->value(section, Json());
      if (!own.is_object()) continue;
      Json top = own.contains(stands_alone_with) ? Json() : config.given(section);
      if (!top.is_object()) top = Json::object();
      lay_over(top, own);
      moved.set(fmt::format("policies.{}.{}=null", policy.key(), section));
      moved.set(fmt::format("{}=null", section));
      moved.set(fmt::format("{}={}", section, json_text(top)));
    }
    break;
  }
  return moved;
}

std::optional<SelfPlaySettings> SelfPlaySettings::read(const Options& root, const GameSpec* game,
                                                       const std::vector<int>& learners) {
  const bool is_on = game != nullptr && peek(root, "self_play") != nullptr;
  if (game == nullptr && peek(root, "self_play") != nullptr)
    root.refuse("self_play", "needs an environment with several players");
  const Options options = on_change(root, change::kNewEpisodes | change::kRetiresBest)
                              .section("self_play")
                              .only_if(is_on, "the environment is a game");
  SelfPlaySettings settings{
      on_change(options, change::kRefusedAfterCheckpoint)
          .integer("pool_size", 10, {1, 256},
                   "how many past snapshots are kept; a new one replaces the oldest"),
      on_change(options, 0)
          .integer("every_steps", 50'000, {1}, "steps between snapshots for the pool"),
      on_change(options, 0)
          .number("latest_share", 0.5, {0, 1},
                  "the share of games in which the learner has every seat"),
      on_change(options, 0)
          .number("rating_step", 1, {0, 400}, "Elo's K: the most that one game moves a rating"),
      on_change(options, 0)
              .choice("sampling", "uniform", {"uniform", "win_rate"},
                      "with win_rate, a snapshot's chance is the square of how often it wins") ==
          "win_rate"};
  const Json teams =
      read_verbatim(options, "teams", Json::array(),
                    "lists of players that win or lose together; by default each is alone");
  if (!is_on) return std::nullopt;
  std::vector<int> all;
  for (const Json& team : teams) {
    const std::vector<int>& players =
        settings.teams.emplace_back(players_in(team, *game, options, "teams"));
    all.insert(all.end(), players.begin(), players.end());
  }
  if (!teams.empty() && !std::ranges::is_permutation(all, learners))
    options.refuse("teams", "must name every player of the policy that learns, once");
  for (std::size_t i = 0; teams.empty() && i < learners.size(); ++i)
    settings.teams.push_back({learners[i]});
  if (settings.teams.size() < 2)
    root.refuse("self_play", "needs two teams that share the policy that learns");
  return settings;
}

}  // namespace troupe
