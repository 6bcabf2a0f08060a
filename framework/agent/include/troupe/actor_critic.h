#pragma once

#include <memory>

#include "troupe/agent.h"
#include "troupe/distribution.h"
#include "troupe/network.h"

namespace troupe {

/// A policy that fits the action space and a value function, on the config's network.
class ActorCritic {
 public:
  struct Heads {
    std::unique_ptr<Distribution> policy;
    Expr value;  ///< [rows]
  };

  explicit ActorCritic(const AgentSetup& setup,
                       const Network::MlpDefaults& mlp = {{64, 64}, "tanh"});
  /// Also reads the agent's option "noise", as `ExplorationNoise` does.
  static ActorCritic with_noise_option(const AgentSetup& setup);

  Heads operator()(const Observations& observations) const;
  /// What the policy's head sees, [rows, features], for further heads. It is computed only once.
  Expr features(const Observations& observations) const;
  /// Samples the policy, or takes its most likely action.
  Decision act(const Situation& situation) const;
  /// Applies `Update::at_next_step` to the batch's `values`, with this value function.
  Expr next_values(Update& update, Expr values) const;

  const Network& body() const { return body_; }
  /// Whether the policy and the value function share one body.
  bool is_shared() const { return shared_; }
  /// Returns a copy whose body is routed. The heads' variables get the routing's prefix too.
  ActorCritic routed(const Network::Routing& routing) const;

 private:
  Expr log_std(Expr mean) const;

  Network body_;
  std::string prefix_;
  Space action_space_;
  bool shared_;
  double initial_std_, min_std_;
  ExplorationNoise noise_;
};

}  // namespace troupe
