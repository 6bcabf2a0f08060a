// Behaviour cloning: makes recorded actions likely. Its network is that of A3C and PPO, so their
// runs can start from its weights; the value function stays as it was made.
#include "builtin_agents.h"
#include "troupe/actor_critic.h"

namespace troupe {
namespace {

class Cloning final : public Agent {
 public:
  explicit Cloning(const AgentSetup& setup)
      : network_(setup),
        batch_size_(setup.options.integer("batch_size", 128, {1, 262144}, "steps in each update")),
        entropy_weight_(setup.options.schedule("entropy_weight", 0.001, {0},
                                               "the weight of the entropy bonus")) {}

  AgentTraits traits() const override {
    return {.learning_rate = 1e-3,
            .normalize_observations = true,
            .recorded_batch_size = batch_size_,
            .normalize_images = true};
  }

  Decision act(const Situation& situation) const override {
    const Decision decision = network_.act(situation);
    return {.action = decision.action, .distribution = decision.distribution};
  }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const std::unique_ptr<Distribution> policy = network_(batch.observations).policy;
    const Expr log_prob = mean(policy->log_prob(batch.actions));
    const Expr entropy = mean(policy->entropy());
    update.report("log_prob", log_prob);
    update.report("entropy", entropy);
    update.minimize(-log_prob - update.value_of(entropy_weight_) * entropy);
  }

 private:
  ActorCritic network_;
  std::int64_t batch_size_;
  Schedule entropy_weight_;
};

}  // namespace

void add_bc(Registry& registry) {
  registry.add_agent<Cloning>("bc", "behaviour cloning from recorded steps");
}

}  // namespace troupe
