// An agent with a CAF actor of its own. Each actor counts the visits to the cells of a grid over
// the observations, pays a bonus in those that are rarely seen, and tells the others where it has
// been.
#include <cmath>
#include <map>

#include "troupe/actor_protocol.h"
#include "troupe/plugin.h"

using namespace troupe;

using Cell = std::vector<int>;

// A message of our own.
struct Visits {
  std::map<Cell, double> counts;
};
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(Visits)

namespace {

struct Curiosity {
  Cell cell_of(const std::vector<double>& observation) const {
    Cell cell;
    for (std::int64_t i = 0; i < std::ssize(observation); ++i) {
      const double share = (observation[i] - space.low(i)) / (space.high(i) - space.low(i));
      cell.push_back(static_cast<int>(16 * share));
    }
    return cell;
  }

  Space space;
  double bonus;
};

class Scout final : public CustomActor {
 public:
  Scout(caf::actor_config& config, Curiosity curiosity)
      : CustomActor(config), curiosity_(std::move(curiosity)) {}

  caf::behavior make_behavior() override {
    return {[this](const Introduction& others) { others_ = others; },
            [this](const Credit& credit) { send(others_.player, credit); },
            [this](const Experience& experience) {
              reward_novelty(experience);
              send(others_.learner, experience);
            },
            [this](const Visits& visits) {
              for (const auto& [cell, count] : visits.counts) counts_[cell] += count;
            }};
  }

  void on_exit() override { others_ = {}; }

 private:
  void reward_novelty(const Experience& experience) {
    Visits visits;
    const std::span<float> rewards = experience.rewards();
    for (std::int64_t row = 0; row < std::ssize(rewards); ++row) {
      const Cell cell = curiosity_.cell_of(experience.observation(row));
      ++visits.counts[cell];
      rewards[row] += static_cast<float>(curiosity_.bonus / std::sqrt(++counts_[cell]));
    }
    for (int peer = 0; peer < std::ssize(others_.peers); ++peer) {
      if (peer != others_.index) send(others_.peers[peer], visits);
    }
  }

  Curiosity curiosity_;
  Introduction others_;
  std::map<Cell, double> counts_;  // of all the actors, as far as this one has heard
};

class Curious final : public AgentWithActor {
 public:
  explicit Curious(const AgentSetup& setup)
      : network_(setup),
        curiosity_{setup.env.observation,
                   setup.options.number("bonus", 10, {0}, "the reward for a first visit")} {
    const Space& space = curiosity_.space;
    bool bounded = space.kind() == Space::Kind::box;
    for (std::int64_t i = 0; bounded && i < space.type().size(); ++i) {
      bounded = std::isnormal(space.high(i) - space.low(i));
    }
    if (!bounded) setup.options.refuse("type", "needs observations that are a bounded Box");
  }

  caf::actor spawn(caf::actor_system& system) const override {
    return system.spawn<Scout>(curiosity_);
  }

  AgentTraits traits() const override {
    return {.rollout_steps = 16,
            .learning_rate = 1e-3,
            .normalize_observations = true,
            .normalize_rewards = true};
  }

  Decision act(const Situation& situation) const override { return network_.act(situation); }

  void learn(Update& update) const override {
    const Batch& batch = update.batch();
    const auto [policy, values] = network_(batch.observations);
    const auto [targets, advantages] =
        generalized_advantages(batch, values, network_.next_values(update, values), 0.99, 0.95);
    update.minimize(mean(square(targets - values) - policy->log_prob(batch.actions) * advantages));
  }

 private:
  ActorCritic network_;
  Curiosity curiosity_;
};

}  // namespace

TROUPE_PLUGIN(registry) {
  registry.add_agent<Curious>("curious", "actor-critic with a bonus for rarely seen states");
}
