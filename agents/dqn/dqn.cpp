// Deep Q-learning from replay (Mnih et al. 2015). With every switch on it is Rainbow (Hessel et al.
// 2018); replay itself provides two of them, priorities and n-step returns.
#include "builtin_agents.h"
#include "spaces.h"
#include "troupe/distribution.h"
#include "troupe/network.h"
#include "troupe/returns.h"
#include "value_policy.h"

namespace troupe {
namespace {

class Dqn final : public Agent {
 public:
  explicit Dqn(const AgentSetup& setup)
      : choices_(require_discrete(setup)),
        body_(setup.network, setup.smallest_image_side, {{128, 128}, "relu"}) {
    const Options& options = setup.options;
    gamma_ = options.number("gamma", 0.99, {0, 1}, "the discount");
    rollout_steps_ = options.integer("rollout_steps", 4, {1, 1e6}, "steps between syncs");
    replay_ = ReplaySettings::read(
        options, {.buffer_size = 100'000, .batch_size = 64, .updates_per_step = 0.25, .n_step = 3});
    target_steps_ =
        options.integer("target_steps", 250, {1}, "steps between copies to the target network");
    double_ = options.flag(
        "double", false, "the online network picks the next action, and the target one values it");
    dueling_ =
        options.flag("dueling", false, "separate heads for the state's value and the advantages");
    noisy_ = options.flag("noisy", false,
                          "explore by learned noise on the dense weights, not by epsilon");
    const bool distributional =
        options.flag("distributional", false, "learn the distribution of the return (C51)");
    const ReturnAtoms atoms =
        ReturnAtoms::read(options.only_if(distributional, "agent.distributional is true"),
                          {51, -10, 10, !setup.raw_rewards});
    if (distributional) atoms_ = atoms;
    huber_ = options.only_if(!distributional, "agent.distributional is false")
                 .flag("huber", false,
                       "limit each error's pull to 1, as suits rewards that are clipped to 1");

    const Options by_epsilon = options.only_if(!noisy_, "agent.noisy is false");
    epsilon_ = {
        1,
        by_epsilon.number("final_epsilon", 0.05, {0, 1}, "the share of random actions in the end"),
        by_epsilon.integer("exploration_steps", 10'000, {1},
                           "steps until epsilon has fallen from 1")};
    if (noisy_) epsilon_ = Schedule::constant(0);
  }

  AgentTraits traits() const override {
    return {.rollout_steps = rollout_steps_,
            .gamma = gamma_,
            .actors = 1,
            .envs_each = 1,
            .learning_rate = 1e-3,
            .clip_norm = 10,
            .normalize_observations = true,
            .normalize_rewards = !atoms_ || atoms_->normalized,
            .weight_options = {"dueling", "noisy", "distributional", "atoms", "min_return",
                               "max_return"},
            .replay = replay_,
            .normalize_images = true,
            .learning_rate_falls = true};
  }

  Decision act(const Situation& situation) const override {
    const Expr values = expected(outputs(situation.observations, !situation.greedy));
    return decide_by_values(situation, values,
                            maximum(situation.value_of(epsilon_), warming_up(situation, replay_)));
  }

  void learn(Update& update) const override {
    const Transitions& drawn = update.transitions();
    const Observations& next = drawn.next_observations;
    const Expr next_outputs =
        drawn.rewards.graph().with_target_weights([&] { return outputs(next); });
    const Expr next_actions =
        best_choice(expected(double_ ? outputs(next) : next_outputs), next.action_mask);
    const Expr ahead = of_action(next_outputs, next_actions);
    const Expr taken = of_action(outputs(drawn.observations), reshape(drawn.actions, {-1}));

    const Expr errors = atoms_ ? atoms_->loss(taken, drawn, ahead)
                               : drawn.rewards + drawn.discounts * ahead - taken;
    update.report("value", update.in_env_units(expected(taken)));
    update.prioritize(errors);
    const Expr losses = atoms_ ? errors : huber_ ? huber(errors) : square(errors);
    update.minimize(mean(drawn.weights * losses));
    update.every_steps(target_steps_, [&] { update.move_targets(1); });
  }

 private:
  /// Values, [rows, choices]; or with atoms their logits, [rows, choices, atoms].
  Expr outputs(const Observations& seen, bool with_noise = true) const {
    const Network::DenseMaker layer = noisy_ && with_noise ? noisy_dense_layer : dense_layer;
    const std::int64_t width = atoms_ ? atoms_->count : 1;
    const Expr features = body_(seen, "q", layer);
    const auto head = [&](const char* name, std::int64_t count) {
      return reshape(layer(features, name, {.units = count * width, .gain = 0.1}),
                     {-1, count, width});
    };
    Expr all = head("q/head", choices_);
    if (dueling_) all = all + (head("q/state_head", 1) - reshape(mean(all, 1), {-1, 1, width}));
    return atoms_ ? all : reshape(all, {-1, choices_});
  }

  Expr expected(Expr outputs) const { return atoms_ ? atoms_->expectation(outputs) : outputs; }

  Expr of_action(Expr outputs, Expr actions) const {
    if (!atoms_) return pick(outputs, actions);
    return sum(outputs * reshape(one_hot(actions, choices_), {-1, choices_, 1}), 1);
  }

  std::int64_t choices_;
  Network body_;
  ReplaySettings replay_;
  std::optional<ReturnAtoms> atoms_;
  Schedule epsilon_;
  double gamma_;
  std::int64_t rollout_steps_, target_steps_;
  bool double_, dueling_, noisy_, huber_;
};

}  // namespace

void add_dqn(Registry& registry) {
  registry.add_agent<Dqn>("dqn",
                          "deep Q-learning from replay, with Rainbow's improvements as switches");
}

}  // namespace troupe
