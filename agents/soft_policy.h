// The policy of SAC and TQC: the tanh of a Gaussian, whose entropy counts as a reward with a
// weight, the temperature, that is learned (Haarnoja et al. 2018).
#pragma once

#include <cmath>

#include "continuous_control.h"

namespace troupe {

class SoftPolicy {
 public:
  /// Gives the value, [rows], of taking the actions.
  using Critic = std::function<Expr(const Observations& seen, Expr actions)>;

  explicit SoftPolicy(const AgentSetup& setup) : networks(setup, {}) {
    const Options& options = setup.options;
    learns_temperature_ =
        options.flag("learn_temperature", true, "steer the entropy to its target");
    // A fixed temperature was chosen for the environment's own rewards, so those stay as they are.
    const bool raw_rewards = setup.raw_rewards || !learns_temperature_;
    temperature_ = options.number("temperature", raw_rewards ? 1 : 0.01, {1e-9, 1e6},
                                  "the weight of the entropy, at first; 1 for raw rewards");
    target_entropy_ =
        options.only_if(learns_temperature_, "agent.learn_temperature is true")
            .optional_number("target_entropy", {}, "by default -1 for each part of the action")
            .value_or(-static_cast<double>(networks.parts));
  }

  AgentTraits traits() const {
    AgentTraits traits = networks.traits();
    if (learns_temperature_) traits.initial_options = {"temperature"};
    traits.normalize_rewards = learns_temperature_;
    return traits;
  }

  Decision act(const Situation& situation, const Critic& critic) const {
    const Observations& seen = situation.observations;
    const auto [mean, log_std] = gaussian_of(seen);
    Expr action = tanh(mean);
    const Expr value = critic(seen, action);
    if (!situation.greedy)
      action = networks.after_warmup(
          situation, tanh(mean + exp(log_std) * networks.noise.draw(seen, networks.parts)));
    return {.action = action,
            .value = value,
            .distribution = {.mean = mean, .deviation = exp(log_std), .squashed = true}};
  }

  SquashedSample sample(const Observations& seen) const {
    const auto [mean, log_std] = gaussian_of(seen);
    return sample_squashed(mean, log_std);
  }

  /// What the entropy adds to the value of a sample, [rows].
  Expr bonus(const SquashedSample& sample) const {
    return -temperature(sample.log_prob.graph()) * sample.log_prob;
  }

  /// Takes a step for the policy and one for the temperature, and moves the critics' targets.
  void improve(Update& update, const Critic& critic) const {
    const Transitions& drawn = update.transitions();
    const SquashedSample own = sample(drawn.observations);
    const Expr surplus = networks.mean_of_steps(drawn, -own.log_prob - target_entropy_);
    Graph& graph = surplus.graph();
    update.report("entropy", -own.log_prob);
    update.report("temperature", temperature(graph));
    const Expr soft_values = critic(drawn.observations, own.action) + bonus(own);
    update.minimize(-networks.mean_of_steps(drawn, soft_values), "policy");

    if (learns_temperature_) update.minimize(log_temperature(graph) * surplus, "temperature");
    update.move_targets(networks.target_rate);
  }

  ContinuousControl networks;

 private:
  /// The mean and the logarithm of the deviation.
  std::pair<Expr, Expr> gaussian_of(const Observations& seen) const {
    const std::int64_t parts = networks.parts;
    const Expr both = networks.policy(seen, 2 * parts);
    return {slice(both, 1, 0, parts), clamp(slice(both, 1, parts, parts), -20, 2)};
  }

  Expr log_temperature(Graph& graph) const {
    if (!learns_temperature_) return graph.constant({}, {std::log(temperature_)});
    return graph.variable("temperature/log", {}, filled(std::log(temperature_)), true);
  }
  Expr temperature(Graph& graph) const { return exp(log_temperature(graph)); }

  double temperature_, target_entropy_;
  bool learns_temperature_;
};

}  // namespace troupe
