// What the actors do, on plain threads, where ThreadSanitizer can watch it.
#include <gtest/gtest.h>

#include <barrier>
#include <condition_variable>
#include <thread>

#include "evaluation.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

constexpr int kActors = 16;

template <class T>
class Mailbox {
 public:
  void send(T message) {
    const std::lock_guard lock(mutex_);
    messages_.push_back(std::move(message));
    arrived_.notify_one();
  }
  T receive() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !messages_.empty(); });
    T message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<T> messages_;
};

TEST(Threads, SixteenActorsBuildTheirGraphsAndCopyTheGlobalWeightsAtOnce) {
  Rig rig;
  rig.configure("Pendulum-v1", "a3c", {"network.memory=lstm", "network.memory_units=8"});
  rig.start();
  rig.rounds();
  const Model& model = rig.experiment->model;
  const SnapshotPtr snapshot = rig.learner->credits().newest();
  const std::vector<float> expected = snapshot->weights();
  std::vector copies(kActors, std::vector<float>(expected.size()));
  std::barrier line(kActors + 1);
  {
    std::vector<std::jthread> actors;
    actors.reserve(kActors);
    for (int i = 0; i < kActors; ++i) {
      actors.emplace_back([&, i] {
        line.arrive_and_wait();
        EnvLoop loop(model, open_device("cpu"), {.first = i}, {});
        const UpdateRunner runner(model, loop.store(), 1, UpdatePart::gradient_only);
        loop.sync(*snapshot);
        loop.store().read(Layout::kWeights, copies[i]);
      });
    }
    line.arrive_and_wait();
    rig.rounds(5);  // the global variables move on meanwhile
  }
  EXPECT_NE(rig.weights(), expected);
  for (const std::vector<float>& copy : copies) EXPECT_EQ(copy, expected);
}

std::vector<float> train_on_threads(const ExperimentPtr& experiment, int rounds) {
  Learner learner(experiment, open_device("cpu"));
  std::deque<Mailbox<Credit>> credits(experiment->actors.count);
  Mailbox<DeliveryPtr> deliveries;
  std::deque<Heartbeat> heartbeats(credits.size());
  const std::atomic<bool> halt{false};
  std::vector<std::jthread> actors;
  actors.reserve(credits.size());
  for (int i = 0; i < experiment->actors.count; ++i) {
    actors.emplace_back([&, i] {
      const auto collector = collector_for({experiment, i, 0, {&heartbeats[i]}});
      for (Credit credit; (credit = credits[i].receive()).delivery;) {
        collector->collect(credit, halt);
        deliveries.send(std::move(credit.delivery));
      }
    });
  }
  while (rounds > 0) {
    for (Credit& credit : std::exchange(learner.granted(), {})) {
      credits[credit.delivery->actor].send(credit);
    }
    learner.receive(deliveries.receive());
    if (!learner.begin_round(halt)) continue;
    learner.end_round();
    --rounds;
    EXPECT_LT(heartbeats[0].read().env, experiment->actors.envs_each);
  }
  for (Mailbox<Credit>& mailbox : credits) mailbox.send({});
  return learner.credits().newest()->weights();
}

TEST(Threads, RoundsGiveTheSameBitsAsOneThreadAndAsyncRunsClean) {
  Rig rig;
  for (const char* send : {"actors.send=rollouts", "actors.send=gradients"}) {
    for (const char* sync :
         {"actors.sync=lockstep", "actors.sync=pipelined", "actors.sync=async"}) {
      rig.configure("Pendulum-v1", "a3c",
                    {send, sync, "actors.count=4", "actors.envs_each=2", "env.time_limit=11",
                     "network.hidden=[16]"});
      rig.start();
      const std::vector<float> first = rig.weights();
      rig.rounds(30);
      const std::vector<float> threaded = train_on_threads(rig.experiment, 30);
      EXPECT_NE(threaded, first);
      if (rig.experiment->actors.sync == Sync::async) continue;
      EXPECT_EQ(threaded, rig.weights()) << send << " " << sync;
    }
  }
}

}  // namespace
}  // namespace troupe::test
