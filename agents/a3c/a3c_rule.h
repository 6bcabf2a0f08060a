#pragma once

#include "troupe/actor_critic.h"

namespace troupe {

/// The options and the loss of A3C, which PathNet and HIMN learn by too.
class A3cRule {
 public:
  explicit A3cRule(const AgentSetup& setup);

  AgentTraits traits() const;
  void learn(Update& update, const ActorCritic& network) const;
  /// Reports its parts too. `policy` is over `actions`, which may be only some of the batch's
  /// parts.
  Expr loss(Update& update, const Distribution& policy, Expr actions, Expr values,
            Expr next_values) const;

 private:
  std::int64_t rollout_steps_;
  double gamma_, lambda_, value_weight_;
  Schedule entropy_weight_;
  bool normalize_advantages_;
};

}  // namespace troupe
