#include "troupe/actor_critic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "troupe/layers.h"

namespace troupe {

ActorCritic::ActorCritic(const AgentSetup& setup)
    : body_(setup.network, setup.smallest_image_side),
      action_space_(setup.env.action),
      shared_(setup.network.flag("shared", body_.is_convolutional() && !setup.has_critic_only,
                                 "one body for policy and value; the default with convolutions")) {
  if (shared_ && setup.has_critic_only)
    setup.network.refuse("shared", "would show the policy what is in env.critic_only");
  const Options gaussian =
      setup.network.only_if(action_space_.kind() == Space::Kind::box, "the actions are a Box");
  // Noise in many parts at once adds up, and drowns the effect of each.
  const double usual = std::max(1 / std::sqrt(action_space_.type().size()), 0.5);
  initial_std_ = gaussian.number("initial_std", usual, {1e-6, 1e6},
                                 "the policy's first deviation, where the action bounds are -1 and "
                                 "1; by default 1 / sqrt(parts), but at least 0.5");
  min_std_ = gaussian.number("min_std", initial_std_ / 100, {0, initial_std_},
                             "its least; by default a hundredth of the first");
}

ActorCritic::Heads ActorCritic::operator()(const Observations& observations) const {
  const Expr features = body_(observations, shared_ ? "shared" : "policy");
  const auto policy_head = [&](std::int64_t units) {
    return dense_layer(features, prefix_ + "policy/head",
                       {.units = units, .gain = 0.01});  // nearly uniform
  };

  Heads heads;
  if (action_space_.kind() == Space::Kind::box) {
    const std::int64_t parts = action_space_.type().size();
    const Expr mean = policy_head(parts);
    Expr log_std = mean.graph().variable(prefix_ + "policy/log_std", {parts},
                                         filled(std::log(initial_std_)), true);
    // It is mirrored at the floor, since below a clamp no gradient could raise it again.
    if (min_std_ > 0) log_std = maximum(log_std, 2 * std::log(min_std_) - log_std);
    heads.policy = gaussian(mean, log_std);
  } else {
    const std::vector<std::int64_t> counts = action_space_.counts();
    heads.policy = categorical(policy_head(std::reduce(counts.begin(), counts.end())), counts,
                               observations.action_mask);
  }
  const Expr value_features = shared_ ? features : body_(observations.for_critic(), "value");
  heads.value =
      reshape(dense_layer(value_features, prefix_ + "value/head", {.units = 1, .gain = 1}), {-1});
  return heads;
}

ActorCritic ActorCritic::routed(const Network::Routing& routing) const {
  ActorCritic other = *this;
  other.body_ = body_.routed(routing);
  other.prefix_ = routing.prefix;
  return other;
}

Decision ActorCritic::act(const Situation& situation) const {
  const auto [policy, value] = (*this)(situation.observations);
  const Expr action = situation.greedy ? policy->mode() : policy->sample();
  return {action, policy->log_prob(action), value, policy->parameters()};
}

Expr ActorCritic::next_values(Update& update, Expr values) const {
  return update.at_next_step(values,
                             [this](const Observations& next) { return (*this)(next).value; });
}

}  // namespace troupe
