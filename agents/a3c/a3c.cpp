// Advantage actor-critic (Mnih et al. 2016). With actors.sync as lockstep it is A2C, and with
// actors.send as gradients it takes the paper's form.
#include "builtin_agents.h"
#include "troupe/actor_critic.h"
#include "troupe/returns.h"

namespace troupe {
namespace {

class A3c final : public Agent {
 public:
  explicit A3c(const AgentSetup& setup) : network_(setup) {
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
    continuous_ = setup.env.action.kind() == Space::Kind::box;
  }

  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .gamma = gamma_,
            .sync = "async",
            .optimizer = "rmsprop",
            .learning_rate = 1e-3,
            .normalize_observations = continuous_,
            .normalize_rewards = continuous_};
  }

  Decision act(const Situation& situation) const override { return network_.act(situation); }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const auto [policy, values] = network_(batch.observations);
    auto [targets, advantages] = generalized_advantages(
        batch, values, network_.next_values(update, values), gamma_, lambda_);
    if (normalize_advantages_) advantages = standardize(advantages);

    const Expr policy_loss = -mean(policy->log_prob(batch.actions) * advantages);
    const Expr value_loss = mean(square(targets - values));
    const Expr entropy = mean(policy->entropy());
    update.report("policy_loss", policy_loss);
    update.report("value_loss", value_loss);
    update.report("entropy", entropy);
    update.minimize(policy_loss + value_weight_ * value_loss -
                    update.value_of(entropy_weight_) * entropy);
  }

 private:
  ActorCritic network_;
  std::int64_t rollout_steps_;
  double gamma_, lambda_, value_weight_;
  Schedule entropy_weight_;
  bool normalize_advantages_, continuous_;
};

}  // namespace

void add_a3c(Registry& registry) {
  registry.add_agent<A3c>("a3c", "advantage actor-critic, with n-step returns or GAE");
}

}  // namespace troupe
