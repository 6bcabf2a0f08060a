#pragma once

#include <functional>
#include <map>
#include <memory>

#include "learner.h"
#include "read_experiment.h"
#include "rollout_collector.h"
#include "support/graphs.h"
#include "support/process.h"

namespace troupe::test {

using Settings = std::vector<std::string>;

inline const Settings kRainbow{"agent.double=true",         "agent.dueling=true",
                               "agent.prioritized=true",    "agent.n_step=3",
                               "agent.distributional=true", "agent.noisy=true"};

/// For tests that derive their values from raw numbers.
inline const std::string kRaw = R"(normalize={"observations": false, "rewards": false})";

inline bool learns_from_records(const std::string& agent) {
  return agent == "bc" || agent == "iql";
}

/// The agents that are made for one environment, each with it.
inline const std::map<std::string, std::string> kOwnEnvs{{"himn", "Questions-v0"},
                                                         {"spatial_gru", "Waypoints-v0"}};

/// An environment from a function of the episode's step, which is 0 at a reset.
using Script =
    std::function<Outcome(int step, Action action, Random& random, Observation observation)>;

/// An agent from two functions. By default it always takes action 0.
struct Probe {
  std::function<Decision(const Observations&, bool greedy)> act;
  /// What it gives is reported row by row; `Rig::probed` reads it back.
  std::function<Expr(Update&)> learn;
};

/// A learner and its agent actors' work, taking turns on one thread.
class Rig {
 public:
  Rig();

  /// Registers the environment "Scripted".
  void script(const EnvSpec& spec, const Script& script);
  /// Registers the agent "probe". Its gamma is 0.9, and it has one actor with one environment.
  void probe(const Probe& probe);

  /// The names of all agents but those of `kOwnEnvs`.
  std::vector<std::string> general_agents() const;

  /// Reads a config of the three required keys, changed by "KEY=VALUE" settings.
  void configure(const std::string& env, const std::string& agent,
                 const std::vector<std::string>& settings = {});
  /// Configures any agent for rounds of 2 x 3 x 5 steps that learn from the first or second on,
  /// with a small network. Gives all the settings, or nothing if the agent refuses the actions or
  /// memory.
  std::optional<Settings> configure_small(const std::string& env, const std::string& agent,
                                          const Settings& settings = {});
  void start(const LearnerStart& start = {}, std::unique_ptr<Device> device = open_device("cpu"));
  /// Serves credits in order until the learner has made so many more rounds.
  void rounds(int count = 1);

  /// Draws so many transitions from a buffer of the experiment's environment.
  Table sample(ReplayBuffer& buffer, std::int64_t rows, Random& random);

  double metric(const std::string& name) const;
  /// Of the last round.
  Values probed() const;
  const std::vector<float>& weights() const { return learner->credits().newest()->weights(); }

  Catalog catalog;
  ExperimentPtr experiment;
  std::unique_ptr<Learner> learner;
  std::vector<Delivery> delivered;  ///< A copy of each, in order.
  std::vector<std::int64_t> drawn;  ///< The records of the last `sample`.
  int restarts = 0;
  std::shared_ptr<LearnerGroup> group;  ///< Set it first to make this one of several learners.

 private:
  std::vector<std::unique_ptr<Collector>> collectors_;
  TemporaryFolder recordings_;
};

}  // namespace troupe::test
