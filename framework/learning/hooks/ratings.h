// The maths of self-play. A score is 1 for a win, 0.5 for a draw and 0 for a loss.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

namespace troupe {

constexpr double kFirstRating = 1200;

/// Elo's rule: what one game moves from the opponent's rating to the player's own.
inline double rating_gain(double own, double opponent, double score, double step) {
  return step * (score - 1 / (1 + std::pow(10, (opponent - own) / 400)));
}

/// Prioritised fictitious self-play (Vinyals et al. 2019): each opponent's chance, given the
/// learner's scores against them. If it beats them all every time, the chances are equal.
inline std::vector<double> chances_by_win_rate(std::vector<double> scores) {
  for (double& score : scores) score = (1 - score) * (1 - score);
  const double total = std::reduce(scores.begin(), scores.end());
  for (double& weight : scores)
    weight = total > 0 ? weight / total : 1 / static_cast<double>(scores.size());
  return scores;
}

}  // namespace troupe
