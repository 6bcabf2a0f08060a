// Distributed distributional DDPG (Barth-Maron et al. 2018): many actors fill a prioritised replay
// of n-step returns, and the critic learns their distribution.
#include "builtin_agents.h"
#include "continuous_control.h"
#include "troupe/returns.h"

namespace troupe {
namespace {

class D4pg final : public Agent {
 public:
  explicit D4pg(const AgentSetup& setup)
      : networks_(setup, {.updates_per_step = 0.5, .n_step = 5, .prioritized = true}),
        noise_(ContinuousControl::read_noise(setup.options, 0.3)),
        atoms_(ReturnAtoms::read(setup.options, {51, -150, 150, !setup.raw_rewards})) {}

  AgentTraits traits() const override {
    AgentTraits traits = networks_.traits();
    traits.actors = 4;
    traits.sync = "pipelined";
    traits.normalize_rewards = atoms_.normalized;
    traits.weight_options = {"atoms", "min_return", "max_return"};
    return traits;
  }

  Decision act(const Situation& situation) const override {
    const Observations& seen = situation.observations;
    const Expr actions = policy(seen);
    return networks_.explore(situation, actions, atoms_.expectation(logits(seen, actions)), noise_);
  }

  void learn(Update& update) const override {
    const Transitions& drawn = update.transitions();
    const Observations& seen = drawn.observations;
    const Observations& next = drawn.next_observations;
    const Expr next_logits =
        drawn.rewards.graph().with_target_weights([&] { return logits(next, policy(next)); });
    const Expr losses = atoms_.loss(logits(seen, drawn.actions), drawn, next_logits);
    update.prioritize(losses);
    update.minimize(mean(drawn.weights * losses), "critic");

    const Expr values = atoms_.expectation(logits(seen, policy(seen)));
    update.report("value", update.in_env_units(values));
    update.minimize(-networks_.mean_of_steps(drawn, values), "policy");
    update.move_targets(networks_.target_rate);
  }

 private:
  Expr policy(const Observations& seen) const {
    return tanh(networks_.policy(seen, networks_.parts));
  }
  Expr logits(const Observations& seen, Expr actions) const {
    return networks_.critic(0, seen, actions, atoms_.count);
  }

  ContinuousControl networks_;
  Schedule noise_;
  ReturnAtoms atoms_;
};

}  // namespace

void add_d4pg(Registry& registry) {
  registry.add_agent<D4pg>("d4pg",
                           "DDPG with a distributional critic, n-step returns and priorities");
}

}  // namespace troupe
