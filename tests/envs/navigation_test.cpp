#include <gmock/gmock.h>

#include <set>

#include "navigation/room.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

using navigation::Room;
using testing::HasSubstr;

TEST(Rooms, AreLargeConnectedAndLookDifferentFromEveryState) {
  for (int seed = 0; seed < 20; ++seed) {
    const navigation::Scene scene = Room(seed, seed % 4).scene();
    EXPECT_GE(scene.states(), 200);
    EXPECT_EQ(std::ranges::count(scene.distances, navigation::kNone), 0);
    std::set<std::vector<float>> views;
    for (auto row = scene.features.begin(); row != scene.features.end(); row += scene.feature_size)
      views.emplace(row, row + scene.feature_size);
    EXPECT_EQ(std::ssize(views), scene.states());
  }
}

TEST(Rooms, WithGradedColoursShowWhichCellLiesAhead) {
  const Room room(3, 1, Room::Colours::graded);
  EXPECT_EQ(room.scene().graph, Room(3, 1).scene().graph);
  std::vector<std::uint8_t> rgb(std::size_t{Room::kViewHeight} * Room::kViewWidth * 3);
  std::set<std::vector<std::uint8_t>> views;
  for (int state = 0; state < room.states(); ++state) {
    room.draw_view(state, rgb);
    views.insert(rgb);
    // The middle of the lowest row shows that cell from half a cell away, which dims it by 4%.
    const auto pixel = std::span(rgb).last(Room::kViewWidth * 3 / 2);
    const auto coordinate = [](int part) { return std::lround(part * 1.04 / 255 * 9); };
    EXPECT_EQ(coordinate(pixel[0]), room.pose(state).at(1).x);
    EXPECT_EQ(coordinate(pixel[1]), room.pose(state).at(1).y);
  }
  EXPECT_EQ(std::ssize(views), room.states());
}

/// For each environment, the scene and the first feature of each goal that it was given.
std::vector<std::set<std::pair<int, float>>> goals_met(int envs_each, const std::string& goals) {
  Rig rig;
  rig.configure("Navigation-v0", "a3c",
                {"env.options.goals=" + goals, "env.time_limit=1", "agent.rollout_steps=200",
                 "network.hidden=[1]", "actors.sync=lockstep", "actors.count=2",
                 "actors.envs_each=" + std::to_string(envs_each)});
  rig.start();
  rig.rounds();
  std::vector<std::set<std::pair<int, float>>> met(2UL * envs_each);
  for (const Delivery& delivery : rig.delivered) {
    const Table& seen = delivery.rollout().seen;
    for (std::int64_t row = 0; row < 200L * envs_each; ++row) {
      met[std::int64_t{delivery.actor} * envs_each + row % envs_each].emplace(
          seen[2].as<std::int32_t>()[row], seen[1].as<float>()[row * Room::kFeatureSize]);
    }
  }
  return met;
}

TEST(Navigation, SpreadsAllTasksOverHoweverManyEnvironments) {
  std::set<std::pair<int, float>> all;
  for (const auto& [envs_each, tasks_each] : {std::pair(10, 1U), {2, 5U}, {20, 1U}}) {
    std::set<std::pair<int, float>> together;
    for (const auto& own : goals_met(envs_each, "trained")) {
      EXPECT_EQ(own.size(), tasks_each);
      together.insert(own.begin(), own.end());
    }
    EXPECT_EQ(together.size(), 20U);
    all = together;
  }
  for (const auto& own : goals_met(2, "unseen")) {
    EXPECT_GT(own.size(), 100U);
    for (const auto& goal : own) EXPECT_FALSE(all.contains(goal));
  }
}

TEST(Navigation, ViewAndGoalShareTheirLayersAndEachSceneHasItsOwnHeads) {
  Rig rig;
  rig.configure_small("Navigation-v0", "a3c",
                      {"env.options.rooms=3", "env.options.input=pixels", "env.frame_stack=2",
                       "network.siamese=[7]", "network.branch_by=scene",
                       "network.branch_hidden=[4]", "actors.sync=lockstep"});
  rig.start();
  const NamedTensors before = rig.learner->checkpoint();
  std::vector<std::string> layers;
  for (const auto& [name, tensor] : before) {
    if (name.ends_with("/bias")) layers.push_back(name.substr(0, name.size() - 5));
  }
  EXPECT_THAT(layers,
              testing::UnorderedElementsAre(
                  "shared/siamese/view/image0", "shared/siamese/view/image1",
                  "shared/siamese/view/dense0", "shared/dense0", "shared/branch0/dense0",
                  "shared/branch1/dense0", "shared/branch2/dense0", "policy/head", "value/head"));
  EXPECT_EQ(before.at("shared/dense0/weights").type.shape, (Shape{14, 12}));

  // Actor 0 has the first half of the tasks, so it never comes to the last scene.
  const std::unique_ptr<Device> device = open_device("cpu");
  VariableStore store(*device, rig.experiment->model.layout);
  rig.rounds();
  store.import_variables(before);
  Normalizer statistics(rig.experiment->model.normalized, rig.experiment->model.env);
  statistics.add(rig.delivered[0].report.moments);
  statistics.write(store, rig.experiment->model.layout);
  UpdateRunner runner(rig.experiment->model, store, 3, UpdatePart::whole);
  runner.loader().load(rig.delivered[0].rollout(), 0);
  runner.begin({}, Random(1), std::atomic<bool>());
  runner.end();
  const NamedTensors after = store.export_tensors();
  EXPECT_NE(after.at("shared/branch0/dense0/weights"), before.at("shared/branch0/dense0/weights"));
  EXPECT_EQ(after.at("shared/branch2/dense0/weights"), before.at("shared/branch2/dense0/weights"));
  const Values old_head = before.at("value/head/weights").values(),
               head = after.at("value/head/weights").values();
  ASSERT_EQ(head.size(), 15U);
  EXPECT_NE(head[12], old_head[12]);
  for (const int row : {8, 9, 10, 11, 14}) EXPECT_EQ(head[row], old_head[row]) << row;
}

TEST(Navigation, ItsNetworkOptionsAreRefusedWhereTheyCannotApply) {
  const auto refusal = [](const char* env, const char* setting) {
    return error_of([&] { Rig().configure(env, "a3c", {setting}); });
  };
  EXPECT_THAT(refusal("CartPole-v1", "network.siamese=[8]"),
              HasSubstr("two fields of the same shape"));
  EXPECT_THAT(refusal("Navigation-v0", "network.branch_by=goal"), HasSubstr("a Discrete field"));
  EXPECT_THAT(refusal("Navigation-v0", "network.branch_hidden=[8]"), HasSubstr("no effect unless"));
}

}  // namespace
}  // namespace troupe::test
