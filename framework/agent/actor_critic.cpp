#include "troupe/actor_critic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "choices.h"
#include "troupe/layers.h"

namespace troupe {
namespace {

std::vector<std::int64_t> choice_counts(const Space& space) {
  std::vector<std::int64_t> counts(space.type().size());
  for (std::int64_t part = 0; part < std::ssize(counts); ++part) counts[part] = space.choices(part);
  return counts;
}

}  // namespace

ActorCritic::ActorCritic(const AgentSetup& setup, const Network::MlpDefaults& mlp)
    : body_(setup.network, setup.smallest_image_side, mlp),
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

ActorCritic ActorCritic::with_noise_option(const AgentSetup& setup) {
  ActorCritic network(setup);
  const Space& actions = setup.env.action;
  network.noise_ = ExplorationNoise(
      setup.options.only_if(actions.kind() == Space::Kind::box && !actions.is_mixed(),
                            "all parts of the action are real"));
  return network;
}

Expr ActorCritic::features(const Observations& observations) const {
  return body_(observations, shared_ ? "shared" : "policy");
}

Expr ActorCritic::log_std(Expr mean) const {
  const Expr own = mean.graph().variable(prefix_ + "policy/log_std", {mean.size(1)},
                                         filled(std::log(initial_std_)), true);
  // It is mirrored at the floor, since below a clamp no gradient could raise it again.
  return min_std_ > 0 ? maximum(own, 2 * std::log(min_std_) - own) : own;
}

ActorCritic::Heads ActorCritic::operator()(const Observations& observations) const {
  const Expr features = this->features(observations);
  const auto policy_head = [&](std::int64_t units) {
    return dense_layer(features, prefix_ + "policy/head",
                       {.units = units, .gain = 0.01});  // nearly uniform
  };

  Heads heads;
  if (action_space_.is_mixed()) {
    const std::vector<std::int64_t> counts = choice_counts(action_space_);
    const std::int64_t logits = std::reduce(counts.begin(), counts.end()),
                       reals = std::ranges::count(counts, 0);
    const Expr all = policy_head(logits + reals), mean = slice(all, 1, logits, reals);
    heads.policy = mixed_distribution(counts, slice(all, 1, 0, logits), mean, log_std(mean));
  } else if (action_space_.kind() == Space::Kind::box) {
    const Expr mean = policy_head(action_space_.type().size());
    heads.policy = gaussian(mean, log_std(mean));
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
  const DistributionParameters parameters = policy->parameters();
  const Expr action =
      situation.greedy ? policy->mode()
      : noise_.is_white()
          ? policy->sample()
          : parameters.mean +
                parameters.deviation * noise_.draw(situation.observations, parameters.mean.size(1));
  return {action, policy->log_prob(action), value, parameters};
}

Expr ActorCritic::next_values(Update& update, Expr values) const {
  return update.at_next_step(values,
                             [this](const Observations& next) { return (*this)(next).value; });
}

}  // namespace troupe
