// The least actor-critic: one step on n-step returns from each batch.
#include "troupe/actor_critic.h"
#include "troupe/registry.h"
#include "troupe/returns.h"

using namespace troupe;

class Minimal : public Agent {
 public:
  explicit Minimal(const AgentSetup& setup)
      : network_(setup), gamma_(setup.options.number("gamma", 0.99, {0, 1}, "the discount")) {}

  AgentTraits traits() const override {
    return {.rollout_steps = 16, .gamma = gamma_, .learning_rate = 2e-3};
  }

  Decision act(const Situation& situation) const override { return network_.act(situation); }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const auto [policy, values] = network_(batch.observations);
    const auto [targets, advantages] =
        generalized_advantages(batch, values, network_.next_values(update, values), gamma_, 1);
    update.minimize(mean(square(targets - values) - policy->log_prob(batch.actions) * advantages));
  }

 private:
  ActorCritic network_;
  double gamma_;
};

void add_minimal(Registry& registry) {
  registry.add_agent<Minimal>("minimal", "the least actor-critic");
}
