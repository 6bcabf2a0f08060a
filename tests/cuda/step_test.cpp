// What a learner in its stride asks of the GPU.
#include "emulated_test.h"
#include "support/tally.h"

namespace troupe::test {
namespace {

using LearnerSteps = EmulatedTest;

TEST_F(LearnerSteps, ReplayOneGraphWithoutAllocatingOrWaitingWhileBothCopiesOverlap) {
  Rig rig;
  rig.configure(
      "PaddleDuelSmall-v0", "impala",
      {"actors.sync=pipelined", "actors.count=1", "agent.rollout_steps=4", "env.frame_stack=4",
       "network.hidden=[8]", R"(optimizer.learning_rate={"schedule": "linear", "steps": 1000})"});
  rig.start({}, open_device(kGpu, rig.experiment->cuda));
  Tally tally;
  const RunClock clock(0);
  const std::atomic<bool> halt{false};
  LearnerLoop loop(*rig.experiment, *rig.learner, tally, clock, halt);
  RolloutCollector collector({rig.experiment});

  // As when the actors are ahead: the next rollout arrives while a round is under way.
  std::int64_t learners_waits = 0;
  const auto round = [&] {
    const Credit credit = tally.credits.front();
    tally.credits.pop_front();
    collector.collect(credit, halt);
    const std::int64_t waits = controls_.host_waits;
    loop.deliver(credit.delivery);
    while (tally.credits.empty()) {
      ASSERT_EQ(std::exchange(tally.yields, 0), 1);  // or the learner would sleep, or pile them up
      loop.resume();
    }
    learners_waits += controls_.host_waits - waits;
  };
  loop.start(0);
  for (int i = 0; i < 5; ++i) round();
  controls_ = {};
  learners_waits = 0;
  for (int i = 0; i < 3; ++i) round();

  EXPECT_EQ(controls_.graph_launches, 3);
  EXPECT_EQ(controls_.allocations, 0);
  EXPECT_EQ(learners_waits, 0);
  EXPECT_EQ(controls_.pageable_copies, 0);
  EXPECT_EQ(controls_.uploaded_beside_graphs, 3 * (4 + 1) * 8 * 21 * 21 * 4);  // a byte a pixel
  EXPECT_EQ(controls_.downloaded_beside_graphs,
            3 * rig.experiment->model.layout.size() * sizeof(float));

  const std::int64_t steps = rig.learner->steps();
  EXPECT_EQ(loop.finish().steps, steps + 4 * 8);  // the round under way still counts
}

TEST_F(LearnerSteps, GoOnUnpinnedWhereMemoryCannotBeRegistered) {
  Rig rig;
  rig.configure("PaddleDuelSmall-v0", "impala",
                {"actors.sync=lockstep", "actors.count=1", "agent.rollout_steps=4",
                 "env.frame_stack=4", "network.hidden=[8]"});
  trained_on(rig, kGpu, 2);
  const std::vector<float> pinned = rig.weights();
  controls_ = {.can_register = false};
  trained_on(rig, kGpu, 2);
  EXPECT_GT(controls_.pageable_copies, 0);
  EXPECT_EQ(rig.weights(), pinned);
}

// Our convolutions trap in code for sm_75, which a newer card runs if it is given no other.
TEST_F(LearnerSteps, TakeCudnnsConvolutionsWhereOursWereNotCompiledForTensorCores) {
  const auto weights_with = [](const std::string& convolutions) {
    Rig rig;
    rig.configure("PaddleDuelSmall-v0", "impala",
                  {"actors.sync=lockstep", "actors.count=1", "actors.envs_each=1",
                   "agent.rollout_steps=2", "env.frame_stack=4", "network.hidden=[8]",
                   "optimizer.type=adam", "cuda.convolutions=" + convolutions});
    rig.start({}, open_device(kGpu, rig.experiment->cuda));
    rig.rounds(2);
    return rig.weights();
  };
  const std::vector<float> by_cudnn = weights_with("cudnn");
  EXPECT_NE(weights_with("own"), by_cudnn) << "the two round differently";
  controls_.newest_architecture = 750;
  EXPECT_EQ(weights_with("own"), by_cudnn);
}

TEST_F(LearnerSteps, WaitOnceARoundHoweverManyMinibatchesItHas) {
  Rig rig;
  rig.configure(
      "CartPole-v1", "ppo",
      {"agent.rollout_steps=4", "agent.epochs=2", "agent.minibatch_size=8", "network.hidden=[8]"});
  trained_on(rig, kGpu, 2);
  controls_ = {};
  rig.rounds();
  EXPECT_EQ(controls_.graph_launches, 1 + 2 * 8);
  EXPECT_EQ(controls_.allocations, 0);
  EXPECT_EQ(controls_.host_waits, 1 + 1);  // the round, and a small snapshot
}

TEST_F(LearnerSteps, DoNotWaitWithinABurstOfUpdatesFromReplay) {
  Rig rig;
  rig.configure_small(
      "CartPole-v1", "dqn",
      {"actors.sync=lockstep", "agent.updates_per_step=0.5", "agent.prioritized=true"});
  trained_on(rig, kGpu, 2);
  const std::int64_t updates = rig.learner->progress().updates;
  controls_ = {};
  rig.rounds();
  EXPECT_EQ(rig.learner->progress().updates, updates + 15);
  EXPECT_EQ(controls_.host_waits, 1 + 1);
}

TEST_F(LearnerSteps, UploadTheNextLargeSampleBesideTheUpdateBefore) {
  Rig rig;
  rig.configure_small(
      "PaddleDuelSmall-v0", "dqn",
      {"actors.sync=lockstep", "env.frame_stack=4", "agent.batch_size=40", "network.type=mlp"});
  trained_on(rig, kGpu, 2);
  controls_ = {};
  rig.rounds();
  EXPECT_EQ(controls_.uploaded_beside_graphs, (3 - 1) * 2 * 40 * 21 * 21 * 4);  // all but the first
}

TEST_F(LearnerSteps, PlayAndLearnFromResidentEnvironmentsWithOneWait) {
  Rig rig;
  rig.configure("CartPole-v1", "ppo",
                {"actors.resident=true", "agent.rollout_steps=40", "agent.epochs=2",
                 "agent.minibatch_size=320", "network.hidden=[8]"});
  trained_on(rig, kGpu, 2);
  controls_ = {};
  rig.rounds();
  EXPECT_EQ(controls_.host_waits, 1);
  EXPECT_EQ(controls_.allocations, 0);
  EXPECT_TRUE(rig.weights().empty());
}

}  // namespace
}  // namespace troupe::test
