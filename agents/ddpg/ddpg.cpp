// Deep deterministic policy gradient (Lillicrap et al. 2016), and TD3 (Fujimoto et al. 2018), which
// adds a second critic, noise on the target's action, and a delay of the policy's updates.
#include "builtin_agents.h"
#include "continuous_control.h"

namespace troupe {
namespace {

class Ddpg final : public Agent {
 public:
  Ddpg(const AgentSetup& setup, bool td3)
      : networks_(setup, {}),
        noise_(ContinuousControl::read_noise(setup.options, 0.1)),
        critics_(td3 ? 2 : 1) {
    if (!td3) return;
    const Options& options = setup.options;
    policy_delay_ =
        options.integer("policy_delay", 2, {1}, "updates of the critics for each of the policy");
    target_noise_ = options.number("target_noise", 0.2, {0},
                                   "the deviation of the noise on the target's action");
    target_noise_clip_ = options.number("target_noise_clip", 0.5, {0}, "the limit of that noise");
  }

  AgentTraits traits() const override { return networks_.traits(); }

  Decision act(const Situation& situation) const override {
    const Expr actions = policy(situation.observations);
    const Expr value = networks_.value(0, situation.observations, actions);
    // This advances its memory, if it has one.
    if (critics_ > 1) networks_.value(1, situation.observations, actions);
    return networks_.explore(situation, actions, value, noise_);
  }

  void learn(Update& update) const override {
    const Transitions& drawn = update.transitions();
    const Expr next_values = drawn.rewards.graph().with_target_weights(
        [&] { return lowest_value(drawn.next_observations); });
    const Expr targets = drawn.rewards + drawn.discounts * next_values;

    const Expr values = networks_.value(0, drawn.observations, drawn.actions);
    Expr squared_errors = square(targets - values);
    update.prioritize(sqrt(squared_errors));
    for (int i = 1; i < critics_; ++i) {
      squared_errors =
          squared_errors + square(targets - networks_.value(i, drawn.observations, drawn.actions));
    }
    update.report("value", update.in_env_units(values));
    update.minimize(mean(drawn.weights * squared_errors), "critic");

    update.every_batches(policy_delay_, [&] {
      const Expr own_values = networks_.value(0, drawn.observations, policy(drawn.observations));
      update.minimize(-networks_.mean_of_steps(drawn, own_values), "policy");
      update.move_targets(networks_.target_rate);
    });
  }

 private:
  Expr policy(const Observations& seen) const {
    return tanh(networks_.policy(seen, networks_.parts));
  }

  Expr lowest_value(const Observations& seen) const {
    Expr actions = policy(seen);
    if (target_noise_ > 0) {
      const Expr noise = target_noise_ * actions.graph().random_normal(actions.shape());
      actions = clamp(actions + clamp(noise, -target_noise_clip_, target_noise_clip_), -1, 1);
    }
    Expr lowest = networks_.value(0, seen, actions);
    for (int i = 1; i < critics_; ++i) lowest = minimum(lowest, networks_.value(i, seen, actions));
    return lowest;
  }

  ContinuousControl networks_;
  Schedule noise_;
  int critics_;
  std::int64_t policy_delay_ = 1;
  double target_noise_ = 0;
  double target_noise_clip_ = 0;
};

}  // namespace

void add_ddpg(Registry& registry) {
  registry.add_agent("ddpg", "deep deterministic policy gradient",
                     [](const AgentSetup& setup) { return std::make_unique<Ddpg>(setup, false); });
  registry.add_agent("td3", "DDPG with twin critics, a smoothed target and a delayed policy",
                     [](const AgentSetup& setup) { return std::make_unique<Ddpg>(setup, true); });
}

}  // namespace troupe
