// Soft actor-critic with twin critics and a learned temperature (Haarnoja et al. 2018).
#include "builtin_agents.h"
#include "soft_policy.h"

namespace troupe {
namespace {

class Sac final : public Agent {
 public:
  explicit Sac(const AgentSetup& setup) : policy_(setup) {}

  AgentTraits traits() const override { return policy_.traits(); }

  Decision act(const Situation& situation) const override {
    return policy_.act(situation, std::bind_front(&Sac::lowest_value, this));
  }

  void learn(Update& update) const override {
    const Transitions& drawn = update.transitions();
    const SquashedSample next = policy_.sample(drawn.next_observations);
    const Expr next_values = drawn.rewards.graph().with_target_weights(
        [&] { return lowest_value(drawn.next_observations, next.action); });
    const Expr targets =
        stop_gradient(drawn.rewards + drawn.discounts * (next_values + policy_.bonus(next)));

    const Expr values = policy_.networks.value(0, drawn.observations, drawn.actions);
    const Expr first = targets - values;
    const Expr second = targets - policy_.networks.value(1, drawn.observations, drawn.actions);
    update.report("value", update.in_env_units(values));
    update.prioritize((abs(first) + abs(second)) / 2);
    update.minimize(mean(drawn.weights * (square(first) + square(second))) / 2, "critic");

    policy_.improve(update, std::bind_front(&Sac::lowest_value, this));
  }

 private:
  Expr lowest_value(const Observations& seen, Expr actions) const {
    return minimum(policy_.networks.value(0, seen, actions),
                   policy_.networks.value(1, seen, actions));
  }

  SoftPolicy policy_;
};

}  // namespace

void add_sac(Registry& registry) {
  registry.add_agent<Sac>("sac", "soft actor-critic, with twin critics and a learned temperature");
}

}  // namespace troupe
