// Several learners, as threads. tests/python/test_learners.py runs them under the real MPI.
#include <gmock/gmock.h>

#include <array>
#include <barrier>
#include <thread>

#include "support/rig.h"

namespace troupe::test {
namespace {

constexpr int kLearners = 2;

struct MeetingPlace {
  std::barrier<> barrier{kLearners};
  std::array<const void*, kLearners> offered{};
};

class ThreadCollectives final : public Collectives {
 public:
  ThreadCollectives(MeetingPlace& place, int rank) : place_(&place), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return kLearners; }
  bool has_given_up() const override { return false; }

  void sum(const float* own, float* total, std::size_t count) override {
    std::vector<float> all(kLearners * count);
    gather(own, all.data(), count * sizeof(float));
    for (std::size_t i = 0; i < count; ++i) total[i] = all[i] + all[count + i];
  }
  void gather(const void* own, void* all, std::size_t bytes) override {
    place_->offered.at(rank_) = own;
    place_->barrier.arrive_and_wait();
    for (std::size_t rank = 0; rank < kLearners; ++rank)
      copy_on_host({Transfer::Kind::copy, static_cast<std::byte*>(all) + rank * bytes,
                    place_->offered.at(rank), bytes});
    place_->barrier.arrive_and_wait();
  }

 private:
  MeetingPlace* place_;
  int rank_;
};

void on_each_learner(const std::function<void(Rig&, int rank)>& work) {
  MeetingPlace place;
  std::array<Rig, kLearners> rigs;
  std::vector<std::jthread> threads;
  for (int rank = 0; rank < kLearners; ++rank) {
    rigs.at(rank).group =
        std::make_shared<LearnerGroup>(std::make_shared<ThreadCollectives>(place, rank));
    threads.emplace_back(work, std::ref(rigs.at(rank)), rank);
  }
}

// Adam would hide a gradient of the wrong size, so these use plain SGD without clipping.
TEST(SeveralLearners, MakeTheUpdateOfOneLearnerOnTheJoinedBatch) {
  const std::vector<std::tuple<std::string, std::string, Settings>> cases{
      {"CartPole-v1", "a3c", {"actors.sync=lockstep"}},
      {"CartPole-v1",
       "a3c",
       {"actors.sync=lockstep", "actors.send=gradients", "optimizer.loss=sum",
        "optimizer.learning_rate=0.001"}},
      {"Pendulum-v1",
       "impala",
       {"actors.sync=pipelined", "network.memory=lstm", "network.memory_units=4"}},
      {"Pendulum-v1", "ppo", {"agent.minibatch_size=999"}},
      {"Pendulum-v1", "ppo", {"agent.minibatch_size=999", "actors.resident=true"}},
      {"CartPole-v1", "dqn", {"actors.sync=lockstep", "agent.prioritized=true"}},
      {"Pendulum-v1", "ddpg", {"actors.sync=lockstep"}}};
  for (const auto& each : cases) {
    const auto checkpoint_of = [&](Rig& rig, const char* count, int rounds) {
      const auto& [env, agent, own] = each;
      Settings settings{"optimizer.type=sgd", "optimizer.learning_rate=0.02",
                        "optimizer.clip_norm=0", count};
      settings.insert(settings.end(), own.begin(), own.end());
      rig.configure_small(env, agent, settings);
      rig.start();
      rig.rounds(rounds);
      return rig.learner->checkpoint();
    };
    SCOPED_TRACE(std::get<1>(each) + " " + std::get<2>(each).back());
    Rig alone;
    const NamedTensors before = checkpoint_of(alone, "actors.count=2", 0);
    const NamedTensors expected = checkpoint_of(alone, "actors.count=2", 5);
    std::array<NamedTensors, kLearners> actual;
    on_each_learner(
        [&](Rig& rig, int rank) { actual.at(rank) = checkpoint_of(rig, "actors.count=1", 5); });
    double moved = 0;
    for (const auto& [name, tensor] : expected) {
      ASSERT_EQ(actual[0].at(name).type, tensor.type) << name;
      if (tensor.type.dtype == DType::u8) continue;
      EXPECT_LT(worst_error(actual[0].at(name).values(), tensor.values()), 2e-5) << name;
      EXPECT_TRUE(actual[0].at(name) == actual[1].at(name)) << name;
      if (name.ends_with("weights"))
        moved = std::max(moved, worst_error(tensor.values(), before.at(name).values()));
    }
    EXPECT_GT(moved, 1e-3);
  }
}

TEST(SeveralLearners, AllUndoARoundThatOneAbandonsAndHearWhy) {
  on_each_learner([](Rig& rig, int rank) {
    rig.configure_small("CartPole-v1", "ppo", {"actors.count=1", "agent.minibatch_size=4"});
    rig.start();
    rig.rounds();
    const NamedTensors before = rig.learner->checkpoint();
    std::atomic<bool> halt{false};
    UpdateRunner runner(rig.experiment->model, rig.learner->state().store, 3, UpdatePart::whole);
    int updates = 0;
    runner.observe_updates([&](std::int64_t count, std::int64_t) {
      updates += static_cast<int>(count);
      halt = rank == 1 && updates == 3;
    });
    runner.loader().load(rig.delivered[0].rollout(), 0);
    EXPECT_FALSE(runner.begin({}, Random(1), halt));
    EXPECT_EQ(updates, 3);
    EXPECT_TRUE(rig.learner->checkpoint() == before);
    const std::optional<LearnerGroup::Parting> parting = rig.learner->others_parting();
    EXPECT_EQ(parting ? parting->error : "", rank == 0 ? "learner 1: it broke" : "");
    rig.group->leave({"error", "it broke"});
  });
}

}  // namespace
}  // namespace troupe::test
