#include "matches.h"

#include <algorithm>

namespace troupe {
namespace {

std::vector<std::vector<int>> usual_teams(const Experiment& experiment) {
  if (experiment.self_play) return experiment.self_play->teams;
  std::vector<std::vector<int>> teams;
  for (const GamePolicy& policy : experiment.policies) {
    if (experiment.policies.size() > 1 && !policy.is_frozen) teams.push_back(policy.players);
  }
  if (!teams.empty()) return teams;
  for (const int player : experiment.policies[0].players) teams.push_back({player});
  return teams;
}

/// The choosers are the run's policies, and then for each rival one for each player.
class Matches final : public GameLoop {
 public:
  Matches(const Experiment& experiment, const Model& main, const NamedTensors& checkpoint,
          const EnvGroup& group, MatchSettings settings)
      : GameLoop(main.env, group),
        experiment_(experiment),
        settings_(std::move(settings)),
        envs_(group.count) {
    choosers_.push_back(std::make_unique<NetworkChooser>(main, open_device("cpu"),
                                                         ActingMode{.greedy = settings_.greedy}));
    for (std::size_t policy = 1; policy < experiment.policies.size(); ++policy) {
      choosers_.push_back(chooser_with(
          experiment.of_policy(policy).model,
          tensors_within(checkpoint, prefix_of_policy(experiment, policy)), settings_.greedy));
    }
    if (settings_.teams.empty()) settings_.teams = usual_teams(experiment);
  }

  VariableStore& store() override { return static_cast<NetworkChooser&>(*choosers_[0]).store(); }

 private:
  Opponent take_seats(int env, std::int64_t game, std::span<Seat> seats,
                      Random& /*random*/) override {
    for (Seat& seat : seats) {
      const std::size_t policy = experiment_.policy_of(seat.player);
      seat.state.chooser = static_cast<int>(policy);
      seat.state.counts = experiment_.policies[policy].is_frozen ? 0 : 1;
    }
    if (settings_.rivals.empty()) return {};
    const std::size_t teams = settings_.teams.size();
    const std::vector<int>& own = settings_.teams[(env + game) % teams];
    const std::size_t rival = (game * envs_ + env) / teams % settings_.rivals.size();
    for (Seat& seat : seats) {
      if (std::ranges::count(own, seat.player) > 0) continue;
      seat.state.counts = 0;
      // A snapshot of the pool plays only where the main policy would.
      if (std::isnan(settings_.rivals[rival].version) || seat.state.chooser == 0)
        seat.state.chooser = chooser_of(rival, seat.player);
    }
    return {1, settings_.rivals[rival].version, settings_.rivals[rival].rating};
  }

  int chooser_of(std::size_t rival, int player) {
    const auto [entry, is_new] =
        made_.try_emplace({rival, player}, static_cast<int>(choosers_.size()));
    if (is_new)
      choosers_.push_back(settings_.rivals[rival].chooser_for(
          choosers_[experiment_.policy_of(player)]->model(), player));
    return entry->second;
  }

  Experiment experiment_;
  MatchSettings settings_;
  int envs_;
  std::map<std::pair<std::size_t, int>, int> made_;
};

}  // namespace

std::string prefix_of_policy(const Experiment& experiment, std::size_t policy) {
  return policy == 0 ? "" : "policies/" + experiment.policies.at(policy).name + "/";
}

NamedTensors tensors_within(const NamedTensors& tensors, const std::string& prefix) {
  NamedTensors within;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) within[name.substr(prefix.size())] = tensor;
  }
  return within;
}

Rival random_rival() {
  return {
      [](const Model& model, int /*player*/) { return std::make_unique<RandomChooser>(model); }};
}

std::unique_ptr<Chooser> chooser_with(const Model& model, const NamedTensors& weights,
                                      bool greedy) {
  auto chooser =
      std::make_unique<NetworkChooser>(model, open_device("cpu"), ActingMode{.greedy = greedy});
  chooser->store().import_variables(weights);
  return chooser;
}

std::unique_ptr<PlayLoop> play_matches(const Experiment& experiment, const Model& main,
                                       const NamedTensors& checkpoint, const EnvGroup& group,
                                       const MatchSettings& settings) {
  return std::make_unique<Matches>(experiment, main, checkpoint, group, settings);
}

}  // namespace troupe
