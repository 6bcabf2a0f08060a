// An agent: advantage actor-critic. Its methods run once, to build graphs. Troupe derives the
// gradients, and runs the graphs on any device and schedule.
#include "troupe/plugin.h"

using namespace troupe;

namespace {

class ActorCriticAgent final : public Agent {
 public:
  // Reading an option declares it: it is then checked, listed and saved with the run.
  explicit ActorCriticAgent(const AgentSetup& setup)
      : network_(setup),
        rollout_steps_(setup.options.integer("rollout_steps", 16, {1, 1e4}, "steps in a rollout")),
        gamma_(setup.options.number("gamma", 0.99, {0, 1}, "the discount")),
        lambda_(setup.options.number("gae_lambda", 0.95, {0, 1}, "1 gives n-step returns")),
        entropy_weight_(setup.options.schedule("entropy_weight", 0.001, {0}, "of the bonus")) {}

  // What Troupe must know, and this agent's defaults for the rest of the config.
  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .gamma = gamma_,
            .learning_rate = 1e-3,
            .normalize_observations = true,
            .normalize_rewards = true,
            .normalize_images = true,
            .learning_rate_falls = true};
  }

  // Samples the policy in training, and takes its likeliest action in evaluation.
  Decision act(const Situation& situation) const override { return network_.act(situation); }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const auto [policy, values] = network_(batch.observations);
    // These are 0 where the task ended, and the final observation's value at a time limit.
    const Expr next_values = network_.next_values(update, values);
    // No gradient flows through either result.
    const auto [targets, advantages] =
        generalized_advantages(batch, values, next_values, gamma_, lambda_);

    const Expr policy_loss = -mean(policy->log_prob(batch.actions) * advantages);
    const Expr value_loss = mean(square(targets - values));
    const Expr entropy = mean(policy->entropy());
    update.report("value_loss", value_loss);
    update.report("entropy", entropy);
    update.minimize(policy_loss + 0.5 * value_loss - update.value_of(entropy_weight_) * entropy);
  }

 private:
  ActorCritic network_;  // the config's "network", with a policy head and a value head
  std::int64_t rollout_steps_;
  double gamma_, lambda_;
  Schedule entropy_weight_;
};

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_agent<ActorCriticAgent>("my_agent", "advantage actor-critic");
}
