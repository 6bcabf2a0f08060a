// Soft actor-critic with twin critics and a learned temperature (Haarnoja et al. 2018).
#include <cmath>

#include "builtin_agents.h"
#include "continuous_control.h"
#include "troupe/distribution.h"

namespace troupe {
namespace {

class Sac final : public Agent {
 public:
  explicit Sac(const AgentSetup& setup) : networks_(setup, {}) {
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
            .value_or(-static_cast<double>(networks_.parts));
  }

  AgentTraits traits() const override {
    AgentTraits traits = networks_.traits();
    if (learns_temperature_) traits.initial_options = {"temperature"};
    traits.normalize_rewards = learns_temperature_;
    return traits;
  }

  Decision act(const Situation& situation) const override {
    const Observations& seen = situation.observations;
    const auto [mean, log_std] = gaussian_of(seen);
    const Expr likeliest = tanh(mean);
    return {.action = situation.greedy ? likeliest
                                       : networks_.after_warmup(situation, sample(seen).action),
            .value = lowest_value(seen, likeliest),
            .distribution = {.mean = mean, .deviation = exp(log_std), .squashed = true}};
  }

  void learn(Update& update) const override {
    const Transitions& drawn = update.transitions();
    const Observations& seen = drawn.observations;
    Graph& graph = drawn.rewards.graph();

    const SquashedSample next = sample(drawn.next_observations);
    const Expr next_values = graph.with_target_weights(
        [&] { return lowest_value(drawn.next_observations, next.action); });
    const Expr targets = stop_gradient(
        drawn.rewards + drawn.discounts * (next_values - temperature(graph) * next.log_prob));
    const Expr values = networks_.value(0, seen, drawn.actions);
    const Expr first = targets - values;
    const Expr second = targets - networks_.value(1, seen, drawn.actions);
    update.report("value", update.in_env_units(values));
    update.prioritize((abs(first) + abs(second)) / 2);
    update.minimize(mean(drawn.weights * (square(first) + square(second))) / 2, "critic");

    const SquashedSample own = sample(seen);
    const Expr entropy = -mean(own.log_prob);
    update.report("entropy", entropy);
    update.report("temperature", temperature(graph));
    update.minimize(-temperature(graph) * entropy - mean(lowest_value(seen, own.action)), "policy");

    if (learns_temperature_)
      update.minimize(log_temperature(graph) * (entropy - target_entropy_), "temperature");
    update.move_targets(networks_.target_rate);
  }

 private:
  /// The mean and the logarithm of the deviation.
  std::pair<Expr, Expr> gaussian_of(const Observations& seen) const {
    const std::int64_t parts = networks_.parts;
    const Expr both = networks_.policy(seen, 2 * parts);
    return {slice(both, 1, 0, parts), clamp(slice(both, 1, parts, parts), -20, 2)};
  }

  SquashedSample sample(const Observations& seen) const {
    const auto [mean, log_std] = gaussian_of(seen);
    return sample_squashed(mean, log_std);
  }

  Expr lowest_value(const Observations& seen, Expr actions) const {
    return minimum(networks_.value(0, seen, actions), networks_.value(1, seen, actions));
  }

  Expr log_temperature(Graph& graph) const {
    if (!learns_temperature_) return graph.constant({}, {std::log(temperature_)});
    return graph.variable("temperature/log", {}, filled(std::log(temperature_)), true);
  }
  Expr temperature(Graph& graph) const { return exp(log_temperature(graph)); }

  ContinuousControl networks_;
  double temperature_, target_entropy_;
  bool learns_temperature_;
};

}  // namespace

void add_sac(Registry& registry) {
  registry.add_agent<Sac>("sac", "soft actor-critic, with twin critics and a learned temperature");
}

}  // namespace troupe
