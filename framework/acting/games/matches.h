// Games that are played to be scored or shown, and not to be learned from.
#pragma once

#include "experiment.h"
#include "game_loop.h"

namespace troupe {

/// The prefix of a policy's tensors in a checkpoint. The main policy has none.
std::string prefix_of_policy(const Experiment& experiment, std::size_t policy);
/// The tensors that have a prefix, without it.
NamedTensors tensors_within(const NamedTensors& tensors, const std::string& prefix);

/// Whoever plays against the run.
struct Rival {
  /// Makes its chooser for one of the run's policies, given that policy's model and one of its
  /// players.
  std::function<std::unique_ptr<Chooser>(const Model&, int player)> chooser_for;
  double version = NAN, rating = NAN;  ///< Of a snapshot from the pool.
};

Rival random_rival();
/// A chooser with these weights. Throws `Error` if they do not fit.
std::unique_ptr<Chooser> chooser_with(const Model& model, const NamedTensors& weights, bool greedy);

struct MatchSettings {
  /// They take turns. Without any, the run's policies have all the seats.
  std::vector<Rival> rivals;
  /// The players that the run has, in turn. By default those of self_play, of each policy, or each
  /// player.
  std::vector<std::vector<int>> teams;
  bool greedy = true;
};

/// `main` has the game to play. The main policy's weights are left for the caller to put in
/// `store()`.
std::unique_ptr<PlayLoop> play_matches(const Experiment& experiment, const Model& main,
                                       const NamedTensors& checkpoint, const EnvGroup& group,
                                       const MatchSettings& settings);

}  // namespace troupe
