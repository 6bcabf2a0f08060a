#pragma once

#include "troupe/agent.h"

namespace troupe {

/// How the agents that learn action values, [envs, choices], act: greedily, or else with the chance
/// `epsilon` at random.
inline Decision decide_by_values(const Situation& situation, Expr values, Expr epsilon) {
  const Expr mask = situation.observations.action_mask;
  const Expr best = best_choice(values, mask);
  const Expr explored =
      choose(epsilon_greedy(values, epsilon, mask), values.graph().random_uniform(best.shape()));
  return {.action = reshape(situation.greedy ? best : explored, {-1, 1}),
          .value = pick(values, best),
          .distribution = {.q_values = values}};
}

}  // namespace troupe
