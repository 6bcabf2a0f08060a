#include <gmock/gmock.h>

#include <set>

#include "pathnet/tournament.h"
#include "roles.h"
#include "support/rig.h"
#include "variant_assigner.h"

namespace troupe::test {
namespace {

using pathnet::kFrozen;
using pathnet::kIdle;
using pathnet::kTrained;
using pathnet::Tournament;
using testing::HasSubstr;

/// With one layer and one active module, a variant shows its path.
constexpr pathnet::Settings kOneGene{.layers = 1,
                                     .modules = 7,
                                     .active = 1,
                                     .episodes = 2,
                                     .rivals = 5,
                                     .mutation_rate = 0,
                                     .reuse_chance = 0};

int trained_module(const Variant& variant) {
  return static_cast<int>(std::ranges::find(variant, kTrained) - variant.begin());
}

void play(Tournament& tournament, int actor, const Values& returns) {
  for (const double each : returns) tournament.hear(actor, tournament.variant_for(actor), each);
}

TEST(Tournament, ALoserTakesTheBestPathOnceItHasPlayedItsEpisodes) {
  Tournament tournament({.layers = 4, .modules = 9, .active = 3, .episodes = 2, .rivals = 5},
                        Random(1));
  const Variant first = tournament.variant_for(0), second = tournament.variant_for(1),
                third = tournament.variant_for(2);
  ASSERT_EQ(std::set({first, second, third}).size(), 3U);
  play(tournament, 0, {-9, -1});
  EXPECT_EQ(tournament.variant_for(0), first) << "paths without a fitness beat nobody";
  play(tournament, 1, {-6, -2});
  EXPECT_EQ(tournament.variant_for(1), second);
  EXPECT_EQ(tournament.best(), second);
  play(tournament, 2, {-7});
  EXPECT_EQ(tournament.variant_for(2), third);
  play(tournament, 2, {-7});
  EXPECT_EQ(tournament.variant_for(2), second);

  for (int i = 0; i < 2; ++i) tournament.hear(2, third, 100);
  play(tournament, 1, {-8, -8});
  EXPECT_EQ(tournament.variant_for(1), first)
      << "returns of a path that was lost count for nothing";
  tournament.dismiss(0);
  play(tournament, 2, {-50, -50});
  EXPECT_EQ(tournament.variant_for(2), second) << "one that has left beats nobody";
}

/// How often a loser's gene lands on each module, counting from the winner's. The last place is for
/// a frozen one.
Values mutations(const pathnet::Settings& settings, bool second_task) {
  constexpr int kTrials = 10000;
  Values shares(settings.modules + 1);
  for (int seed = 0; seed < kTrials; ++seed) {
    Tournament tournament(settings, Random(seed));
    if (second_task) tournament.begin_next_task();
    play(tournament, 0, {1, 1});
    play(tournament, 1, {0, 0});
    const int winner = trained_module(tournament.variant_for(0)),
              loser = trained_module(tournament.variant_for(1));
    shares[loser == settings.modules ? loser
                                     : (loser - winner + settings.modules) % settings.modules] +=
        1.0 / kTrials;
  }
  return shares;
}

// A share of 10,000 has a standard error of at most 0.005.
TEST(Tournament, MutationShiftsByUpToTwoOrTakesAFrozenModule) {
  pathnet::Settings settings = kOneGene;
  settings.mutation_rate = 0.5;
  settings.reuse_chance = 0.2;
  EXPECT_LT(worst_error(mutations(settings, false), {0.6, 0.1, 0.1, 0, 0, 0.1, 0.1, 0}), 0.02);
  // Without reuse, the gene is on the frozen one of the seven modules by chance alone.
  EXPECT_NEAR(mutations(settings, true).back(), 0.1 + 0.9 / 7, 0.02);
}

class PathNet : public testing::Test {
 protected:
  void configure(const std::string& env, const Settings& more) {
    Settings settings{"network.hidden=[6, 5]", "agent.modules=4", "agent.active=2",
                      "agent.episodes=2", "env.time_limit=6"};
    settings.insert(settings.end(), more.begin(), more.end());
    rig_.configure_small(env, "pathnet", settings);
  }
  /// Whether a variable or a slot belongs to a module that the variant uses so.
  static bool is_in(const std::string& name, const Variant& variant, int use) {
    for (int i = 0; i < std::ssize(variant); ++i) {
      if (name.starts_with(pathnet::module_prefix(i / 4, i % 4))) return variant[i] == use;
    }
    return false;
  }

  Rig rig_;
};

TEST_F(PathNet, WithOneModuleIsA3c) {
  const auto trained = [&](const std::string& agent, Settings settings) {
    settings.insert(settings.end(), {"actors.count=1", "actors.sync=lockstep"});
    rig_.configure_small("Pendulum-v1", agent, settings);
    rig_.start();
    rig_.rounds(5);
    return Values(rig_.weights().begin(), rig_.weights().end());
  };
  EXPECT_LT(
      worst_error(trained("pathnet", {"agent.modules=1", "agent.active=1"}), trained("a3c", {})),
      1e-6);
}

TEST_F(PathNet, ComputesAndUpdatesOnlyTheActiveModules) {
  configure("CartPole-v1", {"actors.count=1", "optimizer.type=adam"});
  rig_.start();
  const NamedTensors before = rig_.learner->checkpoint();
  rig_.rounds();
  const Role role = rig_.delivered[0].role;
  for (const auto& [name, tensor] : rig_.learner->checkpoint()) {
    if (!name.starts_with("layer")) continue;
    EXPECT_EQ(tensor != before.at(name), is_in(name, role.variant, kTrained)) << name;
  }
  Layout used;
  lower_acting(rig_.experiment->model_in(role), used, 1, {});
  for (const Variable& variable : used.variables())
    EXPECT_FALSE(is_in(variable.name, role.variant, kIdle)) << variable.name;
}

TEST_F(PathNet, FreezesTheBestPathWithItsSlotsAndStartsTheRestAgain) {
  for (const Settings& way : {Settings{"optimizer.type=adam"},
                              {"optimizer.momentum=0.9", "actors.send=gradients"},
                              {"actors.sync=async", "actors.rollouts_per_batch=1"}}) {
    SCOPED_TRACE(way[0]);
    Settings settings{
        R"(next_tasks=[{"start_step": 300, "env": {"id": "Pendulum-v1", "time_limit": 4}}])"};
    settings.insert(settings.end(), way.begin(), way.end());
    configure("Pendulum-v1", settings);
    rig_.start();
    const NamedTensors first = rig_.learner->checkpoint();
    NamedTensors before;
    while (rig_.learner->steps() < 300) {
      before = rig_.learner->checkpoint();
      rig_.rounds();
    }
    const NamedTensors frozen = rig_.learner->checkpoint();
    const Variant best = role_in(frozen).variant;
    rig_.rounds(30);
    const NamedTensors last = rig_.learner->checkpoint();

    int trained = 0;
    for (const auto& [name, tensor] : frozen) {
      const bool statistics =
          name.starts_with("normalize/") && !name.starts_with("normalize/task1/");
      if (is_in(name, best, kTrained) || name.starts_with("task0/") || statistics) {
        EXPECT_EQ(last.at(name), tensor) << name;
      } else if (name.starts_with("layer") || name.starts_with("task1/")) {
        EXPECT_EQ(tensor == first.at(name), !name.ends_with("/weights")) << name;
        EXPECT_TRUE(!name.ends_with("/weights") ||
                    worst_error(tensor.values(), before.at(name).values()) > 0.001)
            << name;
        trained += last.at(name) != tensor ? 1 : 0;
      }
    }
    EXPECT_GT(trained, 10);
    EXPECT_EQ(role_in(last, 0).variant, best);
    const Role role = rig_.delivered.back().role;
    EXPECT_EQ(role.task, 1);
    for (std::size_t i = 0; i < best.size(); ++i)
      EXPECT_EQ(role.variant[i] == kFrozen, best[i] == kTrained);
    EXPECT_EQ(rig_.learner->progress().recent.mean_length, 4);
    EXPECT_EQ(rig_.learner->progress().dropped_rollouts > 0, way[0] == "actors.sync=async");
  }
}

// With a rate of 0, the weights of a task never move, so they are their own average.
TEST_F(PathNet, TheWeightAverageBeginsAnewWithEachTask) {
  configure("CartPole-v1",
            {R"(next_tasks=[{"start_step": 70, "env": {"id": "CartPole-v1"}}])",
             R"(swa={"start_step": 0, "every_updates": 1})", "optimizer.learning_rate=0"});
  rig_.start();
  rig_.rounds(5);
  const NamedTensors last = rig_.learner->checkpoint();
  EXPECT_EQ(last.at("swa/count").values(), Values{4});
  NamedTensors averaged = last;
  ASSERT_TRUE(WeightAverage::take_over(averaged));
  EXPECT_TRUE(averaged == last);
}

TEST_F(PathNet, AnEpisodeThatBeganOnAnotherPathIsNoPartOfAFitness) {
  configure("Pendulum-v1", {"agent.episodes=1", "agent.mutation_rate=0"});
  const std::unique_ptr<Device> device = open_device("cpu");
  LearnerState state(*rig_.experiment, *device);
  VariantAssigner assigner(state);
  const auto deliver = [&](int actor, double total, std::int64_t length) {
    Delivery delivery;
    delivery.actor = actor;
    delivery.report.episodes = {{0, total, length}};
    assigner.assign(delivery);
    assigner.count(delivery);
    Progress progress;
    assigner.report(progress);
    return progress.learning.back().second;
  };
  deliver(0, 1, 1);
  EXPECT_EQ(deliver(1, 0, 2), 0);
  EXPECT_EQ(deliver(1, 0, 7), 0);  // after five steps
  EXPECT_EQ(deliver(1, 0, 11), 1);
}

TEST_F(PathNet, RefusesWhatItCannotKeepItsPromisesWith) {
  const auto refusal = [&](const Settings& settings) {
    return error_of([&] { rig_.configure("CartPole-v1", "pathnet", settings); });
  };
  const std::string next = R"(next_tasks=[{"start_step": 100, "env": {"id": "CartPole-v1"}}])";
  EXPECT_THAT(refusal({"network.memory=lstm"}), HasSubstr("can have no memory"));
  EXPECT_THAT(refusal({"network.hidden=[]"}), HasSubstr("no layer"));
  EXPECT_THAT(refusal({"agent.active=11"}), HasSubstr("agent.active must not be above"));
  EXPECT_THAT(refusal({"actors.sync=pipelined"}), HasSubstr("must be lockstep or async"));
  EXPECT_THAT(refusal({next, "next_tasks.0.env.id=Acrobot-v1"}),
              HasSubstr("next_tasks.0.env.id must have the same shapes"));
  EXPECT_THAT(refusal({next, "env.frame_stack=2"}),
              HasSubstr("next_tasks.0.env.frame_stack must be 2"));
  EXPECT_THAT(refusal({next, "next_tasks.0.start_step=null"}), HasSubstr("start_step is required"));
}

}  // namespace
}  // namespace troupe::test
