// Proximal policy optimisation (Schulman et al. 2017). The ratio is taken against the policy that
// acted, so the clipping also holds a lagging rollout in check when the schedule is not lockstep.
#include "builtin_agents.h"
#include "troupe/actor_critic.h"
#include "troupe/returns.h"

namespace troupe {
namespace {

class Ppo final : public Agent {
 public:
  explicit Ppo(const AgentSetup& setup) : network_(ActorCritic::with_noise_option(setup)) {
    const Options& options = setup.options;
    gamma_ = options.number("gamma", 0.995, {0, 1}, "the discount");
    lambda_ =
        options.number("gae_lambda", 0.95, {0, 1}, "trades the advantages' bias for variance");
    rollout_steps_ =
        options.integer("rollout_steps", 128, {1, 1e6}, "steps of each environment a round");
    const bool continuous = setup.env.action.kind() == Space::Kind::box;
    epochs_ = options.integer("epochs", continuous ? 10 : 4, {1, 1000},
                              "passes over each batch; 10 by default for continuous actions");
    minibatch_size_ = options.integer("minibatch_size", 256, {1}, "steps in each update");
    sequence_steps_ = options.optional_integer(
        "sequence_steps", {1, 1e6},
        "with a memory, the steps of each sequence of a minibatch; by default a whole rollout");
    clip_ = options.schedule("clip_range", 0.2, {0, 100}, "how far the ratio may move from 1");
    value_clip_ = options.optional_number("value_clip", {0}, "how far a value may move in a round");
    // Normalised errors are small, and the clipping of all gradients together would starve a
    // critic.
    value_weight_ = options.number(
        "value_weight", network_.is_shared() || setup.raw_rewards ? 0.25 : 2, {0},
        "the weight of the squared value error; 0.25 by default for a shared body or raw rewards");
    entropy_weight_ =
        options.schedule("entropy_weight", 0.005, {0}, "the weight of the entropy bonus");
    target_kl_ = options.optional_number(
        "target_kl", {0}, "a round ends early once the policy has moved 1.5 times this far");
    normalize_advantages_ =
        options.flag("normalize_advantages", true, "standardise the advantages of each minibatch");
  }

  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .gamma = gamma_,
            .learning_rate = 1e-3,
            .normalize_observations = true,
            .normalize_rewards = true,
            .normalize_images = true,
            .learning_rate_falls = true,
            .sequence_steps = sequence_steps_};
  }

  Decision act(const Situation& situation) const override { return network_.act(situation); }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const ActorCritic::Heads first = network_(batch.observations);
    // With a shared body, acting gets the values for next to nothing.
    const Expr values = network_.is_shared() && batch.values ? batch.values : first.value;
    // The actors may have played an older policy, which is no step of this round.
    const Expr first_log_probs = target_kl_ ? first.policy->log_prob(batch.actions) : Expr();
    const Estimates estimates = generalized_advantages(
        batch, values, network_.next_values(update, values), gamma_, lambda_);
    update.report("explained_variance", explained_variance(values, estimates.targets));

    update.for_each_minibatch(epochs_, minibatch_size_, [&](const Minibatch& part) {
      if (target_kl_) end_if_far(update, part, part.select(first_log_probs));
      descend(update, part, part.select(values),
              {part.select(estimates.targets), part.select(estimates.advantages)});
    });
  }

 private:
  void end_if_far(Update& update, Batch part, Expr first_log_probs) const {
    part.log_probs = first_log_probs;
    const Expr kl =
        approximate_kl(part, network_(part.observations).policy->log_prob(part.actions));
    update.end_minibatches_if(less(1.5 * target_kl_.value(), mean(kl.graph().of_all_learners(kl))));
  }

  void descend(Update& update, const Batch& part, Expr old_values, Estimates estimates) const {
    auto [targets, advantages] = estimates;
    if (normalize_advantages_) advantages = standardize(advantages);
    const auto [policy, values] = network_(part.observations);
    const Expr log_probs = policy->log_prob(part.actions);

    const Expr clip = update.value_of(clip_);
    const Expr ratios = exp(log_probs - part.log_probs);
    const Expr policy_loss =
        -mean(minimum(ratios * advantages, clamp(ratios, 1 - clip, 1 + clip) * advantages));

    Expr errors = square(targets - values);
    if (value_clip_) {
      const Expr held = old_values + clamp(values - old_values, -*value_clip_, *value_clip_);
      errors = maximum(errors, square(targets - held));
    }
    const Expr value_loss = mean(errors);
    const Expr entropy = mean(policy->entropy());

    update.report("policy_loss", policy_loss);
    update.report("value_loss", value_loss);
    update.report("entropy", entropy);
    update.report("kl", approximate_kl(part, log_probs));
    update.report("clip_fraction", less(clip, abs(ratios - 1)));
    update.minimize(policy_loss + value_weight_ * value_loss -
                    update.value_of(entropy_weight_) * entropy);
  }

  ActorCritic network_;
  std::int64_t rollout_steps_, epochs_, minibatch_size_;
  std::optional<std::int64_t> sequence_steps_;
  double gamma_, lambda_, value_weight_;
  std::optional<double> value_clip_, target_kl_;
  Schedule clip_, entropy_weight_;
  bool normalize_advantages_;
};

}  // namespace

void add_ppo(Registry& registry) {
  registry.add_agent<Ppo>("ppo", "proximal policy optimisation, with clipping and GAE");
}

}  // namespace troupe
