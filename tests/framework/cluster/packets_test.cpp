#include <cmath>

#include "delivery_codec.h"
#include "dispatcher.h"
#include "support/fuzz.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

class Packets : public FuzzTest {
 protected:
  /// Plays one rollout, with truncations in it.
  void play(const std::string& env, Settings settings = {}) {
    settings.insert(settings.end(), {"actors.count=1", "actors.envs_each=2", "env.time_limit=3",
                                     "agent.rollout_steps=5"});
    rig_.configure(env, "a3c", settings);
    rig_.start();
    rig_.rounds();
  }
  const Experiment& experiment() const { return *rig_.experiment; }
  std::string packed() const { return pack_delivery(experiment(), 0, rig_.delivered[0]); }
  Delivery unpacked(const std::string& bytes) const {
    Delivery delivery;
    read_delivery(Packet::read(bytes), experiment(), delivery);
    return delivery;
  }
  std::string refusal_after(const std::function<void(Delivery&)>& damage) const {
    Delivery delivery = rig_.delivered[0];
    damage(delivery);
    return error_of([&] { unpacked(pack_delivery(experiment(), 0, delivery)); });
  }
  static Credit credit(int actor, std::int64_t version) {
    const auto delivery = std::make_shared<Delivery>();
    delivery->actor = actor;
    return {std::make_shared<Snapshot>(version, 0, std::vector<float>()), delivery};
  }

  Rig rig_;
};

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Packets, CarryAnyPixelsWithoutLossAndWithinTheStatedSize) {
  for (const char* stack : {"env.frame_stack=1", "env.frame_stack=4"}) {
    play("PaddleDuelSmall-v0", {stack});
    Rollout& rollout = rig_.delivered[0].rollout();
    for (std::byte& pixel : rollout.seen[0].bytes) pixel = static_cast<std::byte>(random_.bits());
    const Rollout copy = unpacked(packed()).rollout();
    EXPECT_TRUE(copy.seen == rollout.seen && copy.acted == rollout.acted);
    EXPECT_THAT(copy.final_rows, ElementsAre(4, 5));
    EXPECT_EQ(copy.finals, rollout.finals);
    EXPECT_LE(packed().size(), most_delivery_bytes(experiment()));
  }
}

TEST_F(Packets, WithAnImpossibleValueAreRefusedByItsName) {
  play("PickOrder-v0", {"normalize.observations=true", "network.memory=lstm"});
  const auto with_real = [&](Table Rollout::*table, std::size_t column, float value) {
    return refusal_after(
        [&](Delivery& d) { (d.rollout().*table)[column].as<float>().back() = value; });
  };
  const auto with_action = [&](int value) {
    return refusal_after([&](Delivery& d) {
      d.rollout().acted[0].as<std::int32_t>()[0] = value;
      d.rollout().seen[1].bytes[0] = std::byte{0};
    });
  };
  EXPECT_EQ(refusal_after([](Delivery&) {}), "nothing was thrown");
  EXPECT_EQ(with_real(&Rollout::seen, 0, NAN), "observation is not finite");
  EXPECT_EQ(with_real(&Rollout::seen, 2, 0.5), "first is neither 0 nor 1");
  EXPECT_THAT(with_real(&Rollout::seen, 3, INFINITY), HasSubstr("is not finite"));
  EXPECT_EQ(with_real(&Rollout::acted, Rollout::kLogProb, -INFINITY), "log_prob is not finite");
  EXPECT_EQ(with_real(&Rollout::acted, Rollout::kReward, NAN), "reward is not finite");
  EXPECT_EQ(with_real(&Rollout::acted, Rollout::kTerminated, 2), "terminated is neither 0 nor 1");
  EXPECT_THAT(with_real(&Rollout::acted, Rollout::kTruncated, 1),
              HasSubstr("a final observation is missing"));
  EXPECT_EQ(with_action(-1), "action is out of range");
  EXPECT_EQ(with_action(1000), "action is out of range");
  EXPECT_EQ(with_action(0), "action is against its mask");
  EXPECT_EQ(
      refusal_after([](Delivery& d) { std::ranges::fill(d.rollout().finals[1], std::byte{0}); }),
      "action_mask allows no action");
  EXPECT_EQ(refusal_after([](Delivery& d) { d.rollout().seen[0].bytes.pop_back(); }),
            "observation has the wrong size");
  EXPECT_THAT(refusal_after([](Delivery& d) { d.report.moments.back().squares[0] = -1; }),
              HasSubstr("a spread"));
  EXPECT_THAT(refusal_after([](Delivery& d) { d.report.episodes[0].total_reward = NAN; }),
              HasSubstr("an episode"));
  EXPECT_THAT(refusal_after([](Delivery& d) { d.report.episodes[0].metrics.clear(); }),
              HasSubstr("metric"));
  EXPECT_THAT(refusal_after([](Delivery& d) { d.report.episodes.resize(11); }),
              HasSubstr("count of episodes"));

  play("CartPole-v1", {"actors.send=gradients"});
  EXPECT_THAT(refusal_after([](Delivery& d) { d.gradient().values.back() = NAN; }),
              HasSubstr("the gradient"));
  EXPECT_THAT(refusal_after([](Delivery& d) { d.gradient().values.pop_back(); }),
              HasSubstr("the gradient"));
  EXPECT_THAT(refusal_after([](Delivery& d) { d.gradient().metrics.add(0, NAN); }),
              HasSubstr("metrics"));

  rig_.script({Space::discrete(3), Space::discrete(2)}, [](int, Action, Random&, Observation seen) {
    seen.field<std::int32_t>()[0] = 2;
    return Outcome{};
  });
  play("Scripted", {"env.frame_stack=2"});
  EXPECT_EQ(refusal_after([](Delivery& d) { d.rollout().seen[0].as<std::int32_t>()[7] = 3; }),
            "observation is out of range");
}

TEST_F(Packets, ThatAreMutatedAreRefusedOrCanBeLearnedFrom) {
  for (const char* env : {"PickOrder-v0", "PaddleDuelSmall-v0"}) {
    play(env, {"network.hidden=[4]"});
    const std::unique_ptr<Device> device = open_device("cpu");
    VariableStore store(*device, experiment().model.layout);
    UpdateRunner runner(experiment().model, store, 2, UpdatePart::whole);
    const std::string bytes = packed();
    fuzz(500, [&] {
      const Delivery delivery = unpacked(mutated(bytes));
      runner.loader().load(delivery.rollout(), 0);
      runner.begin({}, Random(1), std::atomic<bool>());
    });
  }
  const std::string credits =
      pack_credits({{0}, rig_.learner->credits().newest(), {Role()}}, SnapshotCodec(experiment()));
  fuzz(500, [&] { read_credits(Packet::read(mutated(credits, 64)), SnapshotCodec(experiment())); });
}

TEST_F(Packets, CarryBinaryLayersAsBitsUnlessActorsDifferentiate) {
  const auto bytes_with = [&](int layers, const char* send) {
    std::string list = R"({"type": "dense", "units": 256})";
    for (int i = 0; i < layers; ++i) list += R"(, {"type": "binary_dense", "units": 256})";
    play("CartPole-v1",
         {R"(network={"type": "layers", "shared": true, "layers": [)" + list + "]}", send});
    const std::string bytes = pack_credits({{0}, rig_.learner->credits().newest(), {Role()}},
                                           SnapshotCodec(experiment()));
    EXPECT_LE(bytes.size(), most_credits_bytes(experiment()) + 64);
    fuzz(100, [&] { read_credits(Packet::read(mutated(bytes, 64)), SnapshotCodec(experiment())); });
    return bytes.size();
  };
  const std::size_t real = sizeof(float) * 256 * 256, bias = sizeof(float) * 256;
  EXPECT_LT(bytes_with(1, "actors.send=rollouts") - bytes_with(0, "actors.send=rollouts") - bias,
            real / 25);
  EXPECT_GT(bytes_with(1, "actors.send=gradients") - bytes_with(0, "actors.send=gradients"), real);
}

TEST_F(Packets, CarryABinaryCriticAsBitsThoughItNeverActs) {
  rig_.configure("Pendulum-v1", "sac",
                 {R"(network={"type": "layers", "layers": [{"type": "binary_dense"}]})"});
  const Model& model = experiment().model;
  for (const Variable& variable : model.layout.variables()) {
    EXPECT_EQ(SnapshotCodec(experiment()).packs(variable),
              variable.name.ends_with("dense0/weights"))
        << variable.name;
  }
}

TEST_F(Packets, ASlowWorkerGetsOnlyTheNewestSnapshotAndEachOnce) {
  play("CartPole-v1", {"actors.sync=async"});
  Dispatcher dispatcher(rig_.experiment, {7, {2, 5, 6, 9}});
  dispatcher.grant(credit(2, 0));
  EXPECT_EQ(dispatcher.next().value().snapshot->version, 0);
  dispatcher.grant(credit(5, 0));
  EXPECT_EQ(dispatcher.next().value().snapshot, nullptr);
  dispatcher.grant(credit(9, 1));
  dispatcher.grant(credit(6, 2));
  EXPECT_FALSE(dispatcher.next());
  dispatcher.snapshot_taken();
  const CreditPacket credits = dispatcher.next().value();
  EXPECT_EQ(credits.snapshot->version, 2);
  EXPECT_THAT(credits.places, ElementsAre(3, 2));

  const std::string bytes = pack_delivery(experiment(), 3, rig_.delivered[0]);
  const DeliveryPtr delivery = dispatcher.receive(Packet::read(bytes));
  EXPECT_EQ(std::tuple(delivery->actor, delivery->version, delivery->worker), std::tuple(9, 2, 7));
  EXPECT_THAT(error_of([&] { dispatcher.receive(Packet::read(bytes)); }), HasSubstr("not granted"));
}

TEST_F(Packets, InRoundsEachCreditKeepsItsOwnSnapshot) {
  play("CartPole-v1", {"actors.sync=pipelined"});
  Dispatcher dispatcher(rig_.experiment, {0, {0}});
  dispatcher.grant(credit(0, 3));
  dispatcher.grant(credit(0, 4));
  for (const std::int64_t version : {3, 4}) {
    EXPECT_EQ(dispatcher.next().value().snapshot->version, version);
    EXPECT_FALSE(dispatcher.next());
    dispatcher.snapshot_taken();
  }
  EXPECT_THAT(error_of([&] { dispatcher.snapshot_taken(); }), HasSubstr("not sent"));
}

}  // namespace
}  // namespace troupe::test
