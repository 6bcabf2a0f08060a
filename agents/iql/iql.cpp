// Implicit Q-learning (Kostrikov et al. 2021), from recorded steps. The value function learns an
// upper expectile of the critics' values, so no action outside the data is ever valued. The policy
// clones the recorded actions, each the more the better it was.
#include "builtin_agents.h"
#include "troupe/actor_critic.h"

namespace troupe {
namespace {

class Iql final : public Agent {
 public:
  explicit Iql(const AgentSetup& setup)
      : network_(setup, {{256, 256}, "relu"}), counts_(setup.env.action.counts()) {
    const Options& options = setup.options;
    gamma_ = options.number("gamma", 0.99, {0, 1}, "the discount");
    batch_size_ = options.integer("batch_size", 256, {1, 262144}, "steps in each update");
    expectile_ = options.number("expectile", 0.7, {0, 1},
                                "0.5 values the data's policy, and 1 its best actions");
    beta_ =
        options.number("beta", 3, {0}, "how much better actions are favoured; 0 is plain cloning");
    normalize_advantages_ = options.flag("normalize_advantages", true,
                                         "divide them by their root mean square in each batch");
    target_rate_ =
        options.number("target_rate", 0.005, {0, 1}, "how far the target networks move (tau)");
  }

  AgentTraits traits() const override {
    return {.gamma = gamma_,
            .learning_rate = 1e-3,
            .clip_norm = 0,
            .normalize_observations = true,
            .normalize_rewards = true,
            .recorded_batch_size = batch_size_,
            .normalize_images = true,
            .recorded_rewards = true};
  }

  Decision act(const Situation& situation) const override { return network_.act(situation); }

  void learn(Update& update) const override {
    constexpr double kLargestWeight = 100;
    const Batch& batch = update.batch();
    Graph& graph = batch.rewards.graph();
    const auto [policy, values] = network_(batch.observations);

    const Expr advantages = graph.with_target_weights([&] {
      return minimum(critic(0, batch), critic(1, batch));
    }) - values;
    const Expr value_loss = mean(abs(expectile_ - less(advantages, 0)) * square(advantages));

    const Expr targets = batch.rewards + gamma_ * network_.next_values(update, values);
    const Expr critic_loss =
        mean(square(targets - critic(0, batch)) + square(targets - critic(1, batch))) / 2;

    Expr merits = stop_gradient(advantages);
    if (normalize_advantages_)
      merits = merits / (sqrt(mean(square(graph.of_all_learners(merits)))) + 1e-12);
    const Expr log_probs = policy->log_prob(batch.actions);
    const Expr policy_loss = -mean(minimum(exp(beta_ * merits), kLargestWeight) * log_probs);

    update.report("value", update.in_env_units(values));
    update.report("value_loss", value_loss);
    update.report("critic_loss", critic_loss);
    update.report("log_prob", log_probs);
    update.minimize(value_loss + critic_loss + policy_loss);
    update.move_targets(target_rate_);
  }

 private:
  /// The value of each row's action, [rows].
  Expr critic(int index, const Batch& batch) const {
    const std::string scope = "critic/" + std::to_string(index);
    std::vector<Expr> parts;
    for (std::int64_t i = 0; i < std::ssize(counts_); ++i)
      parts.push_back(one_hot(reshape(slice(batch.actions, 1, i, 1), {-1}), counts_[i]));
    Observations seen = batch.observations.for_critic();
    seen.fields.push_back({"action", parts.empty() ? batch.actions : concat(parts, 1)});
    return reshape(
        dense_layer(network_.body()(seen, scope), scope + "/head", {.units = 1, .gain = 0.1}),
        {-1});
  }

  ActorCritic network_;
  std::vector<std::int64_t> counts_;  ///< Empty for continuous actions.
  std::int64_t batch_size_;
  double gamma_, expectile_, beta_, target_rate_;
  bool normalize_advantages_;
};

}  // namespace

void add_iql(Registry& registry) {
  registry.add_agent<Iql>("iql", "implicit Q-learning, which improves on recorded steps");
}

}  // namespace troupe
