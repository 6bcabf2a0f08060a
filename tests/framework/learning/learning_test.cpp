#include <gmock/gmock.h>

#include <cstring>

#include "cpu/cpu_device.h"
#include "support/rig.h"
#include "support/tally.h"
#include "troupe/layers.h"

namespace troupe::test {
namespace {

Values weights_after(Rig& rig, const std::string& env, const std::string& agent,
                     const Settings& settings, int rounds) {
  rig.configure(env, agent, settings);
  rig.start();
  rig.rounds(rounds);
  return {rig.weights().begin(), rig.weights().end()};
}

TEST(PapersForm, GivesTheSameUpdateAsSendingTheRollout) {
  Rig rig;
  for (const char* env : {"CartPole-v1", "Pendulum-v1"}) {
    for (const char* actors : {"actors.count=1", "actors.count=3"}) {
      for (const char* loss : {"optimizer.loss=mean", "optimizer.loss=sum"}) {
        // Without clipping, the size of the gradient shows in the update.
        Settings settings{kRaw,
                          actors,
                          loss,
                          "actors.sync=lockstep",
                          "env.time_limit=5",
                          "optimizer.clip_norm=0"};
        const Values before = weights_after(rig, env, "a3c", settings, 0);
        const Values from_rollouts = weights_after(rig, env, "a3c", settings, 1);
        const double reported = rig.metric("value_loss");
        settings.emplace_back("actors.send=gradients");
        const Values from_gradients = weights_after(rig, env, "a3c", settings, 1);
        EXPECT_TRUE(std::holds_alternative<Gradient>(rig.delivered[0].payload));
        EXPECT_GT(worst_error(from_rollouts, before), 1e-3);
        EXPECT_LT(worst_error(from_gradients, from_rollouts), 1e-6)
            << env << " " << actors << " " << loss;
        EXPECT_NEAR(rig.metric("value_loss") / reported, 1, 1e-5);
      }
    }
  }
}

TEST(RateSchedules, ARateOfZeroLeavesTheWeightsOfEveryAgentUnchanged) {
  Rig rig;
  for (const std::string& agent : rig.general_agents()) {
    for (const char* optimizer :
         {"optimizer.type=rmsprop", "optimizer.type=adam", "optimizer.type=sgd"}) {
      const Settings settings{
          optimizer, R"(optimizer.learning_rate={"schedule": "linear", "to": 0, "steps": 90})"};
      ASSERT_TRUE(rig.configure_small("CartPole-v1", agent, settings) ||
                  rig.configure_small("Pendulum-v1", agent, settings));
      const auto trainable_after = [&](int rounds) {
        rig.start();
        rig.rounds(rounds);
        Values weights;
        for (const Variable& variable : rig.experiment->model.layout.variables()) {
          if (variable.trainable)
            weights.insert(weights.end(), &rig.weights()[variable.offset],
                           rig.weights().data() + variable.end);
        }
        return weights;
      };
      EXPECT_NE(trainable_after(2), trainable_after(3)) << agent << " " << optimizer;
      EXPECT_EQ(trainable_after(3), trainable_after(6)) << agent << " " << optimizer;
    }
  }
}

TEST(Ppo, KeepsItsWeightsFiniteWithAMinibatchOfOne) {
  Rig rig;
  const Values weights = weights_after(
      rig, "Counter", "ppo",
      {"actors.count=1", "actors.envs_each=1", "agent.rollout_steps=65", "agent.minibatch_size=64"},
      2);
  EXPECT_EQ(rig.learner->progress().updates, 2 * 4 * 2);
  EXPECT_EQ(worst_error(weights, weights), 0);
}

// That needs the learner to see observations, masks and memory just as the actors did.
TEST(Ppo, StartsEachRoundFromARatioOfOne) {
  Rig rig;
  for (const char* env : {"Pendulum-v1", "PickOrder-v0", "Mixed"}) {
    weights_after(
        rig, env, "ppo",
        {"agent.epochs=1", "agent.rollout_steps=5", "network.memory=lstm", "network.memory_units=8",
         "normalize.observations=true", "env.frame_stack=2", "optimizer.learning_rate=0.01"},
        3);
    EXPECT_NEAR(rig.metric("kl"), 0, 1e-7) << env;
    EXPECT_EQ(rig.metric("clip_fraction"), 0) << env;
  }
}

TEST(Minibatches, UseEveryRowOnceAnEpochInANewOrder) {
  Rig rig;
  rig.probe({.learn = [](Update& update) {
    Graph& graph = update.batch().rewards.graph();
    const auto tally = [&](const char* name) {
      return graph.variable(name, {10}, filled(0), false);
    };
    const Expr rows = graph.constant({DType::i32, {10}}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
    update.for_each_minibatch(30, 4, [&](const Minibatch& part) {
      const Expr used = sum(one_hot(part.select(rows), 10), 0);
      graph.assign(tally("uses"), tally("uses") + used);
      if (part.envs == 2) graph.assign(tally("leftovers"), tally("leftovers") + used);
    });
    return concat({tally("uses"), less(tally("leftovers"), 30)}, 0);
  }});
  rig.configure("Counter", "probe", {"agent.rollout_steps=5", "actors.envs_each=2"});
  rig.start();
  rig.rounds();
  Values expected(10, 30);
  expected.resize(20, 1);
  EXPECT_EQ(rig.probed(), expected);
}

// The weights hold still, so each chunk gives the actors' own probabilities, provided that it has
// the right rows and starts from the right state.
TEST(Minibatches, OfShortSequencesStartFromTheStatesThatTheActorsHad) {
  for (const std::string memory : {"lstm", "gru", "min_gru"}) {
    Rig rig;
    rig.configure("Pendulum-v1", "ppo",
                  {"agent.rollout_steps=12", "agent.sequence_steps=3", "agent.minibatch_size=15",
                   "actors.envs_each=3", "env.time_limit=7", "network.memory=" + memory,
                   "network.memory_units=8", "network.initial_std=0.001", "network.min_std=0",
                   "normalize.observations=false", "optimizer.learning_rate=0"});
    rig.start();
    rig.rounds(3);
    EXPECT_NEAR(rig.metric("kl"), 0, 1e-7) << memory;
  }
}

TEST(Updates, OfSeparateScopesRunInOrderAndTouchOnlyTheirOwn) {
  Rig rig;
  rig.probe({.learn = [](Update& update) {
    Graph& graph = update.batch().rewards.graph();
    const auto read = [&](const char* name) { return graph.variable(name, {1}, filled(3), true); };
    update.minimize(sum(read("critic/w") * read("critic2/w")), "critic");   // 3 - 0.5 * 3
    update.minimize(sum(read("critic/w") * read("critic2/w")), "critic2");  // 3 - 0.5 * 1.5
    return concat({read("critic/w"), read("critic2/w")}, 0);
  }});
  rig.configure("Counter", "probe",
                {"optimizer.type=sgd", "optimizer.learning_rate=0.5", "optimizer.clip_norm=0"});
  rig.start();
  rig.rounds();
  EXPECT_EQ(rig.probed(), (Values{1.5, 2.25}));
}

/// Its addresses point nowhere, and it does nothing until it is synchronised. Code that reads
/// device memory itself, or reuses host memory too early, fails on it.
class RemoteDevice final : public Device {
 public:
  std::string kind() const override { return "cpu"; }
  DeviceMemory allocate(std::size_t bytes) override {
    return {flip(memory_.emplace_back(cpu_.allocate(bytes)).get()), [](std::byte*) {}};
  }
  void transfer(const Transfer& transfer) override {
    Transfer real = transfer;
    if (real.kind != Transfer::Kind::download) real.to = flip(real.to);
    if (real.kind != Transfer::Kind::upload) real.from = flip(real.from);
    std::shared_ptr<std::vector<std::byte>> taken;
    if (real.kind == Transfer::Kind::upload && real.bytes * real.rows < kSmallUpload) {
      const auto* from = static_cast<const std::byte*>(real.from);
      taken = std::make_shared<std::vector<std::byte>>(from, from + real.bytes * real.rows);
      real.from = taken->data();
    }
    pending_.emplace_back([this, real, taken] { cpu_.transfer(real); });
  }
  std::function<void()> record(std::vector<Launch> launches) override {
    for (Launch& launch : launches) {
      for (void*& input : launch.inputs) input = flip(input);
      launch.output = flip(launch.output);
      launch.scratch = flip(launch.scratch);
    }
    return [this, program = cpu_.record(std::move(launches))] {
      pending_.push_back(program);
      if (++programs_run == halt_after) halt = true;
    };
  }
  void synchronize() override {
    for (const auto& work : std::exchange(pending_, {})) work();
  }

  int programs_run = 0;
  int halt_after = -1;
  std::atomic<bool> halt{false};

 private:
  static std::byte* flip(const void* address) {
    return std::bit_cast<std::byte*>(std::bit_cast<std::uintptr_t>(address) ^
                                     (std::uintptr_t{1} << 62));
  }

  CpuDevice cpu_;
  std::vector<DeviceMemory> memory_;
  std::vector<std::function<void()>> pending_;
};

TEST(DeviceBoundary, TheLearnerGivesTheSameBitsOnADeviceWhoseMemoryItCannotRead) {
  Rig rig;
  const Settings common{"agent.rollout_steps=6", "env.time_limit=4", "network.hidden=[8]",
                        R"(optimizer.learning_rate={"schedule": "linear", "steps": 1000})"};
  for (const auto& [agent, setting] :
       {std::pair("a3c", "actors.send=gradients"), std::pair("impala", "network.memory=lstm"),
        std::pair("ppo", "agent.minibatch_size=20")}) {
    Settings settings = common;
    settings.emplace_back(setting);
    weights_after(rig, "Pendulum-v1", agent, settings, 3);
    const NamedTensors expected = rig.learner->checkpoint();
    rig.start({}, std::make_unique<RemoteDevice>());
    rig.rounds(3);
    EXPECT_TRUE(rig.learner->checkpoint() == expected) << agent;
  }
}

TEST(Halting, InTheMiddleOfARoundLeavesTheStateOfTheRoundBefore) {
  Rig rig;
  rig.configure("CartPole-v1", "ppo",
                {"actors.count=1", "agent.rollout_steps=8", "agent.minibatch_size=16",
                 R"(swa={"start_step": 0, "every_updates": 2})"});
  auto owned = std::make_unique<RemoteDevice>();
  RemoteDevice& device = *owned;
  rig.start({}, std::move(owned));
  rig.rounds();
  const NamedTensors before = rig.learner->checkpoint();
  const Credit credit = rig.learner->granted().at(0);
  *credit.delivery = rig.delivered[0];
  rig.learner->receive(credit.delivery);
  device.halt_after = device.programs_run + 7;
  EXPECT_FALSE(rig.learner->begin_round(device.halt));
  EXPECT_TRUE(rig.learner->checkpoint() == before);
}

// Steps arrive in tens, so they are a multiple of 501 only once, at 5010.
TEST(PeriodicWork, HappensEachTimeAMultipleIsPassedAndNeverPilesUp) {
  for (const bool answered : {true, false}) {
    Rig rig;
    rig.probe({});
    rig.configure("Counter", "probe",
                  {"agent.rollout_steps=10", "stop.steps=5010", "metrics.every_steps=501",
                   "checkpoint.every_steps=501", "checkpoint.every_seconds=0"});
    rig.start();
    Tally tally;
    const RunClock clock(0);
    const std::atomic<bool> halt{false};
    LearnerLoop loop(*rig.experiment, *rig.learner, tally, clock, halt);
    RolloutCollector collector({rig.experiment});
    for (loop.start(0); tally.stop_reason.empty(); tally.credits.pop_front()) {
      collector.collect(tally.credits.front(), halt);
      loop.deliver(tally.credits.front().delivery);
      if (answered) tally.write_all(loop);
    }
    EXPECT_EQ(loop.finish().steps, 5010);
    EXPECT_EQ(tally.lines, 10);
    EXPECT_EQ(tally.saves, answered ? 10 : 2);
  }
}

TEST(Tracing, AnAgentsOwnConfigErrorIsNotPutDownToSendingGradients) {
  Rig rig;
  rig.probe({.learn = [](Update&) -> Expr { throw ConfigError("it needs three heads"); }});
  const std::string message = error_of([&] { rig.configure("Counter", "probe"); });
  EXPECT_THAT(message, testing::HasSubstr("it needs three heads"));
  EXPECT_THAT(message, testing::Not(testing::HasSubstr("actors.send")));
}

}  // namespace
}  // namespace troupe::test
