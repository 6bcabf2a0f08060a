// The value-based agents of the A3C paper (Mnih et al. 2016): one-step Q, one-step Sarsa and n-step
// Q. They learn straight from the actors' rollouts, against one shared target network.
#include "builtin_agents.h"
#include "spaces.h"
#include "troupe/distribution.h"
#include "troupe/network.h"
#include "troupe/returns.h"
#include "value_policy.h"

namespace troupe {
namespace {

class AsyncQ final : public Agent {
 public:
  enum class Rule : std::uint8_t { one_step_q, one_step_sarsa, n_step_q };

  AsyncQ(const AgentSetup& setup, Rule rule)
      : rule_(rule),
        choices_(require_discrete(setup)),
        body_(setup.network, setup.smallest_image_side, {{64, 64}, "relu"}) {
    const Options& options = setup.options;
    gamma_ = options.number("gamma", 0.99, {0, 1}, "the discount");
    rollout_steps_ = options.integer("rollout_steps", 5, {1, 1e6}, "steps between syncs (t_max)");
    target_steps_ =
        options.integer("target_steps", 2000, {1}, "steps between copies to the target network");
    exploration_steps_ =
        options.integer("exploration_steps", 100'000, {1}, "steps until epsilon has fallen from 1");
    final_epsilon_ = options.optional_number("final_epsilon", {0, 1},
                                             "by default each episode draws 0.1, 0.01 or 0.5");
  }

  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .gamma = gamma_,
            .sync = "async",
            .learning_rate = 3e-4,
            .clip_norm = 10,
            .normalize_observations = true,
            .normalize_rewards = true,
            .normalize_images = true,
            .learning_rate_falls = true};
  }

  Decision act(const Situation& situation) const override {
    const Expr values = action_values(situation.observations);
    return decide_by_values(situation, values, explore(situation));
  }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const Expr actions = reshape(batch.actions, {-1});
    const Expr taken = pick(action_values(batch.observations), actions);

    // Sarsa looks ahead to the action that was taken next. Where none has been taken yet, after the
    // last step and at a time limit, it takes the mean over those that might be.
    const bool sarsa = rule_ == Rule::one_step_sarsa;
    const auto ahead = [&](const Observations& seen) {
      const Expr values = target_values(seen);
      if (!sarsa) return pick(values, best_choice(values, seen.action_mask));
      const Expr epsilon = slice(seen.recall(kExploration, 2), 1, 1, 1);
      return sum(epsilon_greedy(action_values(seen), epsilon, seen.action_mask) * values, 1);
    };
    const Expr here =
        sarsa ? pick(target_values(batch.observations), actions) : ahead(batch.observations);
    const double lambda = rule_ == Rule::n_step_q ? 1 : 0;
    const Expr targets =
        generalized_advantages(batch, here, update.at_next_step(here, ahead), gamma_, lambda)
            .targets;

    update.report("value", update.in_env_units(taken));
    update.minimize(mean(square(targets - taken)));
    update.every_steps(target_steps_, [&] { update.move_targets(1); });
  }

 private:
  /// Each environment's final epsilon and its current one, kept like recurrent state.
  static constexpr const char* kExploration = "exploration";

  Expr action_values(const Observations& seen) const {
    return dense_layer(body_(seen, "q"), "q/head", {.units = choices_, .gain = 1});
  }

  Expr target_values(const Observations& seen) const {
    return seen.first.graph().with_target_weights([&] { return action_values(seen); });
  }

  /// Gives epsilon, [envs, 1]. The paper's three schedules have the shares 0.4, 0.3 and 0.3.
  Expr explore(const Situation& situation) const {
    const Observations& seen = situation.observations;
    const Expr kept = slice(seen.recall(kExploration, 2), 1, 0, 1);
    const Expr draw = kept.graph().random_uniform(kept.shape());
    const Expr drawn = where(less(draw, 0.4), 0.1, where(less(draw, 0.7), 0.01, 0.5));
    const Expr last = final_epsilon_ ? kept.graph().constant(kept.type(), {*final_epsilon_})
                                     : where(reshape(seen.first, {-1, 1}), drawn, kept);
    const Expr epsilon = last + (1 - last) * situation.value_of({1, 0, exploration_steps_});
    seen.remember(kExploration, concat({last, epsilon}, 1));
    return epsilon;
  }

  Rule rule_;
  std::int64_t choices_;
  Network body_;
  double gamma_;
  std::int64_t rollout_steps_, target_steps_, exploration_steps_;
  std::optional<double> final_epsilon_;
};

}  // namespace

void add_async_q(Registry& registry) {
  const auto add = [&](const char* type, const char* help, AsyncQ::Rule rule) {
    registry.add_agent(type, help, [rule](const AgentSetup& setup) {
      return std::make_unique<AsyncQ>(setup, rule);
    });
  };
  add("one_step_q", "asynchronous one-step Q-learning", AsyncQ::Rule::one_step_q);
  add("one_step_sarsa", "asynchronous one-step Sarsa", AsyncQ::Rule::one_step_sarsa);
  add("n_step_q", "asynchronous Q-learning on returns to the end of the rollout",
      AsyncQ::Rule::n_step_q);
}

}  // namespace troupe
