// What the off-policy agents for continuous actions share: their options and networks. Actions lie
// between -1 and 1, which the framework maps onto the bounds.
#pragma once

#include "spaces.h"
#include "troupe/network.h"

namespace troupe {

class ContinuousControl {
 public:
  ContinuousControl(const AgentSetup& setup, const ReplaySettings& replay_defaults)
      : parts(require_bounded_box(setup)),
        gamma(setup.options.number("gamma", 0.99, {0, 1}, "the discount")),
        rollout_steps(setup.options.integer("rollout_steps", 1, {1, 1e6}, "steps between syncs")),
        replay(ReplaySettings::read(setup.options, replay_defaults)),
        target_rate(setup.options.number("target_rate", 0.005, {0, 1},
                                         "how far the target networks move (tau)")),
        noise(setup.options),
        body_(setup.network, setup.smallest_image_side, {{256, 256}, "relu"}) {}

  AgentTraits traits() const {
    return {.rollout_steps = rollout_steps,
            .gamma = gamma,
            .actors = 1,
            .envs_each = 1,
            .learning_rate = 1e-3,
            .clip_norm = 0,
            .normalize_observations = true,
            .normalize_rewards = true,
            .replay = replay,
            .normalize_images = true,
            .learning_rate_falls = true,
            // With normalised rewards, a policy's gradients are near 1e-6.
            .adam_epsilon = 1e-8};
  }

  /// [rows, units], from the variables "policy/...".
  Expr policy(const Observations& seen, std::int64_t units) const {
    return dense_layer(body_(seen, "policy"), "policy/head", {.units = units, .gain = 0.01});
  }

  /// [rows, units], from the variables "critic/`index`/...". The action joins at the dense layers
  /// or, since a memory must hold only what really happened, after that.
  Expr critic(int index, const Observations& observations, Expr actions, std::int64_t units) const {
    const std::string scope = "critic/" + std::to_string(index);
    Observations seen = observations.for_critic();
    if (!body_.has_memory()) seen.fields.push_back({"action", actions});
    Expr features = body_(seen, scope);
    if (body_.has_memory())
      features = dense_layer(concat({features, actions}, 1), scope + "/joint",
                             {2 * features.size(1), "relu"});
    return dense_layer(features, scope + "/head", {.units = units, .gain = 0.1});
  }

  /// [rows]
  Expr value(int index, const Observations& seen, Expr actions) const {
    return reshape(critic(index, seen, actions, 1), {-1});
  }

  /// The mean over a batch's rows, to which the padding of a memory's sequences adds nothing.
  Expr mean_of_steps(const Transitions& drawn, Expr per_row) const {
    return mean(body_.has_memory() ? where(less(0, drawn.weights), per_row, 0) : per_row);
  }

  /// Uniform actions during the warm-up, and then the given ones.
  Expr after_warmup(const Situation& situation, Expr actions) const {
    return where(warming_up(situation, replay),
                 2 * actions.graph().random_uniform(actions.shape()) - 1, actions);
  }

  /// A deterministic policy's actions, with Gaussian noise unless it is greedy.
  Decision explore(const Situation& situation, Expr actions, Expr value,
                   const Schedule& size) const {
    const Expr deviation = situation.value_of(size);
    Decision decision{actions, {}, value, {.mean = actions, .deviation = deviation}};
    if (situation.greedy) return decision;
    const Expr noisy = actions + deviation * noise.draw(situation.observations, parts);
    decision.action = after_warmup(situation, clamp(noisy, -1, 1));
    return decision;
  }

  static Schedule read_noise(const Options& options, double fallback) {
    return options.schedule("action_noise", fallback, {0, 100},
                            "its deviation, where the bounds are -1 and 1");
  }

  std::int64_t parts;
  double gamma;
  std::int64_t rollout_steps;
  ReplaySettings replay;
  double target_rate;
  ExplorationNoise noise;

 private:
  Network body_;
};

}  // namespace troupe
