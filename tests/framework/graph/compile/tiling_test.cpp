// Tiled and forked plans against the same graphs run whole, which is how they run on a GPU.
#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "cpu/cpu_device.h"
#include "cpu/job_queue.h"
#include "cpu/thread_team.h"
#include "support/op_cases.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

class UntiledCpu final : public CpuDevice {
  bool overlaps_kernels() const override { return true; }
};

/// Runs `work` beside so many idle threads.
void with_helpers(int count, const std::function<void()>& work) {
  JobQueue<int> queue(true);
  std::vector<std::jthread> helpers;
  helpers.reserve(count);
  for (int i = 0; i < count; ++i) helpers.emplace_back([&] { queue.pop(); });
  ThreadTeam::add_this_thread(&queue.team);
  work();
  ThreadTeam::add_this_thread(nullptr);
  queue.close();
}

TEST(JobQueue, HandsEachJobOutOnceAndLetsIdleThreadsSleep) {
  JobQueue<int> queue(true);
  std::vector<int> jobs(2000);
  std::atomic<std::size_t> done{0};
  const auto serve = [&] {
    for (; int* job = queue.pop(); ++done) ++*job;
  };
  const std::jthread first(serve), second(serve);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (i % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    queue.push(&jobs[i]);
  }
  EXPECT_TRUE(eventually([&] { return done == jobs.size(); }));
  EXPECT_THAT(jobs, testing::Each(1));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
  queue.close();
}

TEST(ThreadTeam, DoesEachPartOnceAndGivesNoThreadIndexToTwoAtATime) {
  with_helpers(3, [] {
    std::atomic<int> by_others{0};
    for (int trial = 0; trial < 2000 || by_others == 0; ++trial) {
      ASSERT_LT(trial, 1000000) << "nobody helps";
      const int parts = 1 + trial % SharedWork::kMostParts;
      std::vector<int> runs(parts);
      std::vector<std::atomic<bool>> taken(parts);
      const auto part = [&, owner = std::this_thread::get_id()](int number, int thread) {
        EXPECT_FALSE(taken.at(thread).exchange(true));
        ++runs[number];
        by_others += std::this_thread::get_id() == owner ? 0 : 1;
        std::this_thread::yield();
        taken[thread] = false;
      };
      ThreadTeam::share({parts, part});
      ASSERT_THAT(runs, testing::Each(1));
    }
  });
}

// A row split claims that the call on some rows gives those rows, or their share of the sum.
TEST(RowSplits, HoldForEveryOpCase) {
  std::set<std::string> split_ops;
  for (const OpCase& op_case : op_cases()) {
    const RegisteredOp& op = ops_for().at(op_case.op);
    if (op.signature.returns_void() || op.kernels.empty()) continue;
    const std::vector<HostTensor> inputs = op_case.make_inputs(DType::f32);
    Call whole{.attributes = op_case.attributes};
    for (const HostTensor& input : inputs) whole.inputs.push_back(input.type);
    op.check(whole);
    const std::optional<RowTiling> split = row_split(op.def, whole);
    if (!split || split->rows < 2) continue;
    split_ops.insert(op_case.op);

    const auto run = [&](std::int64_t first, std::int64_t count) {
      const Call call = split->narrowed(whole, count, split->rows);
      const Kernel kernel = op.bind(CpuDevice(), call);
      std::vector<HostTensor> copies = inputs;
      std::vector<void*> pointers;
      for (HostTensor& copy : copies) {
        const std::size_t row = split->cut[pointers.size()] ? copy.bytes.size() / split->rows : 0;
        pointers.push_back(copy.bytes.data() + first * row);
      }
      HostTensor result(call.output);
      kernel.run(
          {pointers.data(), result.bytes.data(), CpuDevice().allocate(kernel.scratch_bytes).get()});
      return result.values();
    };
    const std::int64_t cut = split->rows / 2;
    Values pieced = run(0, cut);
    const Values rest = run(cut, split->rows - cut);
    if (split->sums) {
      std::ranges::transform(pieced, rest, pieced.begin(), std::plus{});
    } else {
      pieced.insert(pieced.end(), rest.begin(), rest.end());
    }
    EXPECT_LT(worst_error(pieced, run(0, split->rows)), 1e-3) << op_case.label();
  }
  EXPECT_GT(split_ops.size(), 40U);
}

struct TiledRun {
  std::string env, agent;
  Settings settings;
};

/// Gives the instructions of the run's update, which point to the rig's ops. With plain SGD, the
/// change of a weight is its gradient.
std::vector<Instruction> expect_the_plain_update(Rig& rig, TiledRun run) {
  run.settings.insert(run.settings.end(), {"actors.sync=lockstep", "optimizer.type=sgd",
                                           "optimizer.learning_rate=0.1"});
  rig.configure(run.env, run.agent, run.settings);
  const auto change = [&](std::unique_ptr<Device> device) {
    rig.start({}, std::move(device));
    Values changes(rig.weights().begin(), rig.weights().end());
    while (rig.learner->progress().updates == 0) rig.rounds();
    std::ranges::transform(rig.weights(), changes, changes.begin(), std::minus{});
    return changes;
  };
  const Values tiled = change(open_device("cpu"));
  EXPECT_LT(worst_error(tiled, change(std::make_unique<UntiledCpu>())), 1e-6) << run.agent;
  with_helpers(2, [&] { EXPECT_TRUE(change(open_device("cpu")) == tiled) << run.agent; });

  const Experiment& experiment = *rig.experiment;
  const UpdateProgram update =
      trace_update(experiment.model, experiment.update_envs(), UpdatePart::whole, Packing::tight);
  std::vector<Instruction> all;
  for (const auto& phase : update.lowered.phases) all.insert(all.end(), phase.begin(), phase.end());
  return all;
}

// The sizes leave a short last tile.
TEST(Tiles, ChangeNoUpdateAndHelpersChangeNoBit) {
  const std::vector<TiledRun> runs{
      {"CartPole-v1",
       "ppo",
       {"actors.envs_each=67", "agent.rollout_steps=9", "agent.epochs=1",
        "agent.minibatch_size=1001", "agent.value_clip=0.2"}},
      {"Pendulum-v1",
       "impala",
       {"actors.envs_each=811", "agent.rollout_steps=5", "network.hidden=[128]",
        "network.shared=true"}},
      {"PickOrder-v0",
       "a3c",
       {"actors.envs_each=61", "network.memory=lstm", "network.memory_units=32"}},
      {"PaddleDuelSmall-v0",
       "a3c",
       {"actors.envs_each=3", "agent.rollout_steps=3", "network.type=impala"}},
      {"Pendulum-v1",
       "sac",
       {"agent.batch_size=901", "agent.warmup_steps=2", "network.hidden=[64, 64]",
        "actors.count=2"}},
      {"CartPole-v1",
       "dqn",
       {"agent.batch_size=777", "agent.warmup_steps=8", "agent.updates_per_step=0.125",
        "agent.rollout_steps=4", "actors.count=2", "actors.envs_each=1",
        "agent.distributional=true", "agent.dueling=true", "network.hidden=[64]"}}};
  const auto is_shared = [](const Instruction& each) {
    return each.region && each.region->shards > 1;
  };
  Rig rig;
  for (const TiledRun& run : runs) {
    EXPECT_TRUE(std::ranges::any_of(expect_the_plain_update(rig, run), is_shared)) << run.agent;
  }
}

TEST(Forks, ChangeNoUpdateAndShareTheWorkEvenly) {
  const std::vector<TiledRun> runs{
      {"CartPole-v1", "a3c", {"actors.count=2", "actors.envs_each=8", "agent.rollout_steps=5"}},
      {"PickOrder-v0", "impala", {"actors.count=2", "actors.envs_each=8", "agent.rollout_steps=5"}},
      {"Pendulum-v1",
       "ppo",
       {"actors.count=2", "actors.envs_each=8", "agent.rollout_steps=16", "agent.epochs=1",
        "agent.minibatch_size=128"}},
      {"Pendulum-v1",
       "sac",
       {"agent.batch_size=100", "agent.warmup_steps=2", "network.hidden=[64, 64]",
        "actors.count=2"}}};
  Rig rig;
  for (const TiledRun& run : runs) {
    double total = 0, saved = 0;
    std::map<const Fork*, std::array<double, 2>> forks;
    for (const Instruction& each : expect_the_plain_update(rig, run)) {
      const double work = multiply_adds(each.op->def, each.call);
      total += work;
      if (each.fork) forks[each.fork.get()].at(each.lane) += work;
    }
    for (const auto& [fork, lanes] : forks) saved += std::ranges::min(lanes);
    EXPECT_GT(saved, total / 4) << run.agent;  // a half is the most
  }
}

TEST(Forks, AreNotMadeOfOneSharedNetwork) {
  Rig rig;
  for (const Instruction& each :
       expect_the_plain_update(rig, {"CartPole-v1", "a3c", {"network.shared=true"}})) {
    ASSERT_EQ(each.fork, nullptr);
  }
}

TEST(Tiles, AreSkippedOnceTheWorkIsAbandoned) {
  struct Impatient final : CpuDevice {
    bool is_abandoned() const override { return ++*asked > 1; }
    std::shared_ptr<int> asked = std::make_shared<int>();
  };
  Workbench bench(ops_for(), std::make_unique<Impatient>());
  const Values result = bench.value_of(matmul(bench.feed({4096, 64}, Values(4096 * 64, 1)),
                                              bench.feed({64, 64}, Values(64 * 64, 1))));
  EXPECT_EQ(result.front(), 64);
  EXPECT_EQ(result.back(), 0);
}

TEST(Tiles, KeepTheHiddenLayersOfALargeBatchOutOfMemory) {
  Rig rig;
  rig.configure("CartPole-v1", "ppo",
                {"actors.envs_each=512", "agent.rollout_steps=64", "agent.minibatch_size=32768",
                 "network.hidden=[256]"});
  const UpdateProgram update =
      trace_update(rig.experiment->model, 1024, UpdatePart::whole, Packing::tight);
  EXPECT_LT(update.lowered.arena_bytes, 32768U * 256 * sizeof(float) / 4);
}

}  // namespace
}  // namespace troupe::test
