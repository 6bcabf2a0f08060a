// Parallelised Q-learning (Gallici et al. 2024). Layer norms and many environments keep it stable,
// so it needs neither replay nor a target network. It learns Q(lambda) returns from fresh rollouts.
#include "builtin_agents.h"
#include "spaces.h"
#include "troupe/network.h"
#include "troupe/returns.h"
#include "value_policy.h"

namespace troupe {
namespace {

class Pqn final : public Agent {
 public:
  explicit Pqn(const AgentSetup& setup)
      : choices_(require_discrete(setup)),
        body_(setup.network, setup.smallest_image_side, {{128, 128}, "relu", true}) {
    const Options& options = setup.options;
    gamma_ = options.number("gamma", 0.99, {0, 1}, "the discount");
    lambda_ = options.number("lambda", 0.65, {0, 1}, "trades the returns' bias for variance");
    rollout_steps_ =
        options.integer("rollout_steps", 32, {1, 1e6}, "steps of each environment a round");
    epochs_ = options.integer("epochs", 4, {1, 1000}, "passes over each batch");
    minibatch_size_ = options.integer("minibatch_size", 128, {1}, "steps in each update");
    sequence_steps_ = options.optional_integer(
        "sequence_steps", {1, 1e6},
        "with a memory, the steps of each sequence of a minibatch; by default a whole rollout");
    epsilon_ = {
        1, options.number("final_epsilon", 0.05, {0, 1}, "the share of random actions in the end"),
        options.integer("exploration_steps", 100'000, {1},
                        "steps until epsilon has fallen from 1")};
  }

  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .gamma = gamma_,
            .envs_each = 16,
            .learning_rate = 3e-4,
            .clip_norm = 10,
            .normalize_observations = true,
            .normalize_rewards = true,
            .normalize_images = true,
            .learning_rate_falls = true,
            .sequence_steps = sequence_steps_};
  }

  Decision act(const Situation& situation) const override {
    const Observations& seen = situation.observations;
    return decide_by_values(situation, action_values(seen), situation.value_of(epsilon_));
  }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const auto best_value = [this](const Observations& seen) {
      const Expr values = action_values(seen);
      return pick(values, best_choice(values, seen.action_mask));
    };
    // With the best action's value in the place of a state's, GAE's targets are Q(lambda)'s.
    const Expr values = best_value(batch.observations);
    const Expr targets =
        generalized_advantages(batch, values, update.at_next_step(values, best_value), gamma_,
                               lambda_)
            .targets;
    update.report("value", update.in_env_units(values));

    update.for_each_minibatch(epochs_, minibatch_size_, [&](const Minibatch& part) {
      const Expr taken = pick(action_values(part.observations), reshape(part.actions, {-1}));
      update.minimize(mean(square(part.select(targets) - taken)) / 2);
    });
  }

 private:
  Expr action_values(const Observations& seen) const {
    return dense_layer(body_(seen, "q"), "q/head", {.units = choices_, .gain = 0.1});
  }

  std::int64_t choices_;
  Network body_;
  double gamma_, lambda_;
  std::int64_t rollout_steps_, epochs_, minibatch_size_;
  std::optional<std::int64_t> sequence_steps_;
  Schedule epsilon_;
};

}  // namespace

void add_pqn(Registry& registry) {
  registry.add_agent<Pqn>("pqn",
                          "Q-learning on many environments, with no replay or target network");
}

}  // namespace troupe
