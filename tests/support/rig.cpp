#include "support/rig.h"

#include <algorithm>

#include "recorder.h"
#include "support/test_envs.h"
#include "troupe/layers.h"

namespace troupe::test {
namespace {

class Scripted final : public EnvironmentWith<int> {
 public:
  explicit Scripted(Script script) : script_(std::move(script)) {}

  void reset(Random& random, Observation observation) override {
    script_(state_ = 0, {}, random, observation);
  }
  Outcome step(Action action, Random& random, Observation observation) override {
    return script_(++state_, action, random, observation);
  }

 private:
  Script script_;
};

class ProbeAgent final : public Agent {
 public:
  ProbeAgent(const AgentSetup& setup, Probe probe)
      : probe_(std::move(probe)), steps_(setup.options.integer("rollout_steps", 1, {}, "")) {}

  AgentTraits traits() const override {
    return {.rollout_steps = steps_, .gamma = 0.9, .actors = 1, .envs_each = 1};
  }

  Decision act(const Situation& situation) const override {
    if (probe_.act) return probe_.act(situation.observations, situation.greedy);
    return {cast(reshape(0 * situation.observations.first, {-1, 1}), DType::i32)};
  }

  void learn(Update& update) const override {
    if (probe_.learn) {
      const Expr rows = reshape(probe_.learn(update), {-1});
      for (std::int64_t i = 0; i < rows.size(); ++i) {
        update.report("row" + std::to_string(i), slice(rows, 0, i, 1));
      }
    }
    update.minimize(update.batch().rewards.graph().variable("unused", {}, filled(0), true));
  }

 private:
  Probe probe_;
  std::int64_t steps_;
};

}  // namespace

Rig::Rig() { add_everything(catalog); }

void Rig::script(const EnvSpec& spec, const Script& script) {
  catalog.add_env("Scripted", "", [=](const Options&) {
    return EnvFactory::of(spec, [=] { return std::make_unique<Scripted>(script); });
  });
}

void Rig::probe(const Probe& probe) {
  catalog.add_agent("probe", "", [=](const AgentSetup& setup) {
    return std::make_unique<ProbeAgent>(setup, probe);
  });
}

std::vector<std::string> Rig::general_agents() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : catalog.agents()) {
    if (!kOwnEnvs.contains(name)) names.push_back(name);
  }
  return names;
}

void Rig::configure(const std::string& env, const std::string& agent,
                    const std::vector<std::string>& settings) {
  Config config = Config::parse(R"({"stop": {"steps": 1e9}})", "test.json");
  config.set("env.id=" + env);
  config.set("agent.type=" + agent);
  for (const std::string& setting : settings) config.set(setting);
  experiment = read_experiment(config, catalog, {.group = group});
}

std::optional<Settings> Rig::configure_small(const std::string& env, const std::string& agent,
                                             const Settings& settings) {
  Settings all{"network.hidden=[12]", "env.time_limit=13"};
  const auto add = [&](const Settings& more) { all.insert(all.end(), more.begin(), more.end()); };
  try {
    configure(env, agent, settings);
  } catch (const ConfigError& error) {
    const std::string reason = error.what();
    for (const char* refusal : {"needs Discrete actions", "needs a Box", "can have no memory",
                                "the agent plays", "learns from rewards", "learns from rollouts"}) {
      if (reason.find(refusal) != std::string::npos) return std::nullopt;
    }
    throw;
  }
  const AgentTraits traits = experiment->model.traits;
  if (traits.recorded_batch_size) {
    Settings playing = all;
    std::ranges::copy_if(settings, std::back_inserter(playing),
                         [](const std::string& each) { return each.starts_with("env."); });
    configure(env, "a3c", playing);
    start();
    const std::string file = recordings_ / (env + ".tfrecord");
    std::filesystem::remove(file);
    EpisodeFile episodes(file);
    record_episodes({experiment, {learner->checkpoint()}}, {20, Random(1), false}, episodes);
    episodes.publish();
    add({"agent.batch_size=30", "data.files=" + file, "data.reproducible=true",
         "data.min_after_dequeue=20"});
  } else {
    add({"agent.rollout_steps=5", "actors.count=2", "actors.envs_each=3"});
  }
  if (traits.replay)
    add({"agent.warmup_steps=30", "agent.buffer_size=100", "agent.batch_size=10",
         "agent.updates_per_step=0.1", "agent.sequence_steps=5"});
  if (std::ranges::count(experiment->declarations, "agent.target_steps", &Declaration::path) > 0)
    add({"agent.target_steps=40"});
  if (agent == "ppo" || agent == "pqn") add({"agent.minibatch_size=20", "agent.epochs=2"});
  add(settings);
  configure(env, agent, all);
  return all;
}

void Rig::start(const LearnerStart& start, std::unique_ptr<Device> device) {
  collectors_.clear();
  delivered.clear();
  restarts = 0;
  if (experiment->group) device->join(experiment->group);
  learner = std::make_unique<Learner>(experiment, std::move(device), start);
  for (int place = 0; place < experiment->actors.count; ++place) {
    const int actor = experiment->actors.learners.number_of(place);
    collectors_.push_back(
        collector_for({.experiment = experiment, .actor = actor, .place = place}));
    if (!learner->state().actors.at(actor).empty())
      collectors_.back()->restore(learner->state().actors.at(actor));
  }
}

void Rig::rounds(int count) {
  const std::atomic<bool> halt{false};
  std::vector<Credit>& credits = learner->granted();
  while (count > 0) {
    const Credit credit = credits.at(0);
    credits.erase(credits.begin());
    for (Collector& collector =
             *collectors_[experiment->actors.learners.place_of(credit.delivery->actor)];
         ;) {
      try {
        if (collector.collect(credit, halt)) break;
      } catch (const EnvironmentCrash&) {
        if (restarts++ == experiment->model.env.max_restarts) throw;
        collector.recover(credit);
      }
    }
    delivered.push_back(*credit.delivery);
    learner->tally().end_interval();
    learner->send_ahead(*credit.delivery);
    learner->receive(credit.delivery);
    if (!learner->begin_round(halt)) continue;
    learner->end_round();
    --count;
  }
}

Table Rig::sample(ReplayBuffer& buffer, std::int64_t rows, Random& random) {
  Table table = make_table(ReplayBuffer::sample_columns(experiment->model.env), rows);
  const std::span<const std::int64_t> numbers = buffer.sample(0, random, table);
  drawn.assign(numbers.begin(), numbers.end());
  return table;
}

double Rig::metric(const std::string& name) const {
  for (const auto& [reported, value] : learner->progress().learning) {
    if (reported == name) return value;
  }
  throw Error("there is no metric " + name);
}

Values Rig::probed() const {
  Values rows;
  for (const auto& [name, value] : learner->progress().learning) {
    if (name.starts_with("row")) rows.push_back(value);
  }
  return rows;
}

}  // namespace troupe::test
