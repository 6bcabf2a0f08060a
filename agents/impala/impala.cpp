// IMPALA (Espeholt et al. 2018): an actor-critic whose V-trace targets correct for the lag between
// the policy that acted and the one that learns.
#include "builtin_agents.h"
#include "troupe/actor_critic.h"
#include "troupe/returns.h"

namespace troupe {
namespace {

class Impala final : public Agent {
 public:
  explicit Impala(const AgentSetup& setup) : network_(ActorCritic::with_noise_option(setup)) {
    const Options& options = setup.options;
    vtrace_ = {
        .gamma = options.number("gamma", 0.99, {0, 1}, "the discount"),
        .lambda = options.number("vtrace_lambda", 1, {0, 1}, "less than 1 shortens the traces"),
        .rho_clip = options.number("rho_clip", 1, {0}, "the limit of the ratio in each error"),
        .trace_clip = options.number("trace_clip", 1, {0}, "the limit of the ratio in the traces")};
    rollout_steps_ = options.integer("rollout_steps", 10, {1, 1e6}, "the length of an unroll");
    value_weight_ =
        options.number("value_weight", 0.25, {0}, "the weight of the squared value error");
    entropy_weight_ =
        options.schedule("entropy_weight", 0.001, {0}, "the weight of the entropy bonus");
  }

  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .gamma = vtrace_.gamma,
            .sync = "async",
            .optimizer = "rmsprop",
            .learning_rate = 1e-3,
            .normalize_observations = true,
            .normalize_rewards = true,
            .normalize_images = true,
            .learning_rate_falls = true};
  }

  Decision act(const Situation& situation) const override { return network_.act(situation); }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const auto [policy, values] = network_(batch.observations);
    const Expr log_probs = policy->log_prob(batch.actions);
    const auto [targets, advantages] =
        vtrace(batch, log_probs, values, network_.next_values(update, values), vtrace_);

    const Expr policy_loss = -mean(log_probs * advantages);
    const Expr value_loss = mean(square(targets - values));
    const Expr entropy = mean(policy->entropy());
    update.report("policy_loss", policy_loss);
    update.report("value_loss", value_loss);
    update.report("explained_variance", explained_variance(values, targets));
    update.report("entropy", entropy);
    update.report("kl", approximate_kl(batch, log_probs));
    update.minimize(policy_loss + value_weight_ * value_loss -
                    update.value_of(entropy_weight_) * entropy);
  }

 private:
  ActorCritic network_;
  VTrace vtrace_;
  std::int64_t rollout_steps_;
  double value_weight_;
  Schedule entropy_weight_;
};

}  // namespace

void add_impala(Registry& registry) {
  registry.add_agent<Impala>("impala", "actor-critic with V-trace, for lagging actors");
}

}  // namespace troupe
