// PPO with curiosity by random network distillation (Burda et al. 2018). A predictor learns to copy
// a fixed random network, so its error is large where the agent has seldom been. That novelty is a
// second reward, with a value head of its own.
#include "troupe/plugin.h"

using namespace troupe;

namespace {

class Curious final : public Agent {
 public:
  explicit Curious(const AgentSetup& setup)
      : network_(setup),
        curiosity_(
            setup.options.schedule("curiosity", 1, {0}, "the weight of novelty's advantages")) {}

  AgentTraits traits() const override {
    return {.rollout_steps = 128,
            .gamma = kGamma,
            .learning_rate = 1e-3,
            .normalize_observations = true,
            .normalize_rewards = true,
            .learning_rate_falls = true};
  }

  // A further output is shown by `troupe predict`, and kept for `learn`.
  Decision act(const Situation& situation) const override {
    Decision decision = network_.act(situation);
    decision.outputs["novelty"] = novelty(situation.observations);
    return decision;
  }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const Expr values = network_(batch.observations).value;
    const Estimates task =
        generalized_advantages(batch, values, network_.next_values(update, values), kGamma, 0.95);

    // A step is paid the novelty of where it led, as that was when the agent got there.
    Batch exploring = batch;
    const Expr bonus =
        update.at_next_step(batch.output("novelty"), std::bind_front(&Curious::novelty, this));
    exploring.rewards = (1 - kGamma) * standardize(bonus);
    const Expr hopes = hope(batch.observations);
    const Expr next_hopes = update.at_next_step(hopes, std::bind_front(&Curious::hope, this));
    const Estimates curious = generalized_advantages(exploring, hopes, next_hopes, kGamma, 0.95);
    const Expr advantages = task.advantages + update.value_of(curiosity_) * curious.advantages;
    update.report("novelty", bonus);

    update.for_each_minibatch(4, 256, [&](const Minibatch& part) {
      const auto [policy, value] = network_(part.observations);
      const Expr gains = standardize(part.select(advantages));
      const Expr ratios = exp(policy->log_prob(part.actions) - part.log_probs);
      const Expr errors = square(part.select(task.targets) - value) +
                          square(part.select(curious.targets) - hope(part.observations));
      update.minimize(mean(errors + novelty(part.observations) -
                           minimum(ratios * gains, clamp(ratios, 0.8, 1.2) * gains)));
    });
  }

 private:
  static constexpr double kGamma = 0.99;

  Expr novelty(const Observations& seen) const {
    const auto features = [&](const std::string& scope) {
      return dense_layer(network_.body()(seen, scope), scope + "/head", {.units = 32});
    };
    return mean(square(features("predictor") - stop_gradient(features("random"))), 1);
  }

  // The value of the novelty to come. It is one more head on what the policy sees.
  Expr hope(const Observations& seen) const {
    return reshape(dense_layer(network_.features(seen), "hope/head", {.units = 1, .gain = 0.1}),
                   {-1});
  }

  ActorCritic network_;
  Schedule curiosity_;
};

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_agent<Curious>("curious", "PPO with curiosity by random network distillation");
}
