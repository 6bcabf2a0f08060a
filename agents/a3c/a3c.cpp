// Advantage actor-critic (Mnih et al. 2016). With actors.sync as lockstep it is A2C, and with
// actors.send as gradients it takes the paper's form.
#include "a3c/a3c_rule.h"
#include "builtin_agents.h"
#include "troupe/returns.h"

namespace troupe {

A3cRule::A3cRule(const AgentSetup& setup) {
  const Options& options = setup.options;
  gamma_ = options.number("gamma", 0.99, {0, 1}, "the discount");
  rollout_steps_ = options.integer("rollout_steps", 8, {1, 1e6}, "steps between syncs (t_max)");
  lambda_ = options.number("gae_lambda", 1, {0, 1}, "1 gives n-step returns, and less gives GAE");
  value_weight_ =
      options.number("value_weight", 0.25, {0}, "the weight of the squared value error");
  entropy_weight_ =
      options.schedule("entropy_weight", 0.001, {0}, "the weight of the entropy bonus");
  normalize_advantages_ =
      options.flag("normalize_advantages", false, "standardise the advantages of each batch");
}

AgentTraits A3cRule::traits() const {
  return {.rollout_steps = rollout_steps_,
          .gamma = gamma_,
          .sync = "async",
          .optimizer = "rmsprop",
          .learning_rate = 1e-3,
          .normalize_observations = true,
          .normalize_rewards = true,
          .normalize_images = true,
          .learning_rate_falls = true};
}

void A3cRule::learn(Update& update, const ActorCritic& network) const {
  const Batch& batch = update.batch();
  const auto [policy, values] = network(batch.observations);
  update.minimize(
      loss(update, *policy, batch.actions, values, network.next_values(update, values)));
}

Expr A3cRule::loss(Update& update, const Distribution& policy, Expr actions, Expr values,
                   Expr next_values) const {
  auto [targets, advantages] =
      generalized_advantages(update.batch(), values, next_values, gamma_, lambda_);
  if (normalize_advantages_) advantages = standardize(advantages);

  const Expr policy_loss = -mean(policy.log_prob(actions) * advantages);
  const Expr value_loss = mean(square(targets - values));
  const Expr entropy = mean(policy.entropy());
  update.report("policy_loss", policy_loss);
  update.report("value_loss", value_loss);
  update.report("explained_variance", explained_variance(values, targets));
  update.report("entropy", entropy);
  return policy_loss + value_weight_ * value_loss - update.value_of(entropy_weight_) * entropy;
}

namespace {

class A3c final : public Agent {
 public:
  explicit A3c(const AgentSetup& setup)
      : network_(ActorCritic::with_noise_option(setup)), rule_(setup) {}

  AgentTraits traits() const override { return rule_.traits(); }
  Decision act(const Situation& situation) const override { return network_.act(situation); }
  void learn(Update& update) const override { rule_.learn(update, network_); }

 private:
  ActorCritic network_;
  A3cRule rule_;
};

}  // namespace

void add_a3c(Registry& registry) {
  registry.add_agent<A3c>("a3c", "advantage actor-critic, with n-step returns or GAE");
}

}  // namespace troupe
