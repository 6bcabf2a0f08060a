// Truncated quantile critics (Kuznetsov et al. 2020): SAC whose critics learn quantiles of the
// return. Dropping the highest of all their quantiles from the target curbs overestimation.
#include "builtin_agents.h"
#include "soft_policy.h"

namespace troupe {
namespace {

class Tqc final : public Agent {
 public:
  explicit Tqc(const AgentSetup& setup) : policy_(setup) {
    const Options& options = setup.options;
    critics_ = static_cast<int>(options.integer("critics", 2, {1, 10}, "how many there are"));
    quantiles_ = options.integer("quantiles", 25, {1, 100}, "how many each critic learns");
    dropped_ = options.integer("dropped_quantiles", std::min<std::int64_t>(2, quantiles_ - 1),
                               {0, static_cast<double>(quantiles_ - 1)},
                               "how many for each critic the target leaves out");
  }

  AgentTraits traits() const override {
    AgentTraits traits = policy_.traits();
    traits.weight_options = {"critics", "quantiles"};
    return traits;
  }

  Decision act(const Situation& situation) const override {
    return policy_.act(situation, std::bind_front(&Tqc::mean_value, this));
  }

  void learn(Update& update) const override {
    const Transitions& drawn = update.transitions();
    Graph& graph = drawn.rewards.graph();
    const auto column = [](Expr per_row) { return reshape(per_row, {-1, 1}); };

    const SquashedSample next = policy_.sample(drawn.next_observations);
    const Expr pooled = graph.with_target_weights(
        [&] { return all_quantiles(drawn.next_observations, next.action); });
    const Expr kept = slice(sort(pooled), 1, 0, critics_ * (quantiles_ - dropped_));
    const Expr targets = stop_gradient(
        column(drawn.rewards) + column(drawn.discounts) * (kept + column(policy_.bonus(next))));

    const Expr quantiles = all_quantiles(drawn.observations, drawn.actions);
    const Expr losses = mean(quantile_huber(quantiles, targets, levels(graph)), 1);
    update.report("value", update.in_env_units(quantiles));
    update.prioritize(mean(targets, 1) - mean(quantiles, 1));
    update.minimize(mean(drawn.weights * losses), "critic");

    policy_.improve(update, std::bind_front(&Tqc::mean_value, this));
  }

 private:
  /// Those of all critics side by side.
  Expr all_quantiles(const Observations& seen, Expr actions) const {
    std::vector<Expr> each(critics_);
    for (int i = 0; i < critics_; ++i)
      each[i] = policy_.networks.critic(i, seen, actions, quantiles_);
    return concat(each, 1);
  }

  Expr mean_value(const Observations& seen, Expr actions) const {
    return mean(all_quantiles(seen, actions), 1);
  }

  Expr levels(Graph& graph) const {
    std::vector<double> all(critics_ * quantiles_);
    for (std::int64_t i = 0; i < std::ssize(all); ++i)
      all[i] = (static_cast<double>(i % quantiles_) + 0.5) / static_cast<double>(quantiles_);
    return graph.constant({DType::f32, {std::ssize(all)}}, all);
  }

  SoftPolicy policy_;
  int critics_;
  std::int64_t quantiles_, dropped_;
};

}  // namespace

void add_tqc(Registry& registry) {
  registry.add_agent<Tqc>("tqc", "SAC with critics that learn quantiles, and drop the highest");
}

}  // namespace troupe
