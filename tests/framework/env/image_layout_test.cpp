#include <gmock/gmock.h>

#include <numeric>

#include "support/graphs.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

/// Its observation counts up from 0.
void script_counting(Rig& rig, const Shape& shape) {
  rig.script({Space::box(shape, {0}, {1e6}), Space::discrete(2)},
             [](int, Action, Random&, Observation observation) {
               const std::span<float> values = observation.field<float>();
               std::iota(values.begin(), values.end(), 0.0F);
               return Outcome{};
             });
}

std::string layout_of(const Shape& shape, const Settings& settings = {}) {
  Rig rig;
  script_counting(rig, shape);
  try {
    rig.configure("Scripted", "a3c", settings);
  } catch (const ConfigError& error) {
    return error.what();
  }
  return rig.experiment->model.env.fields[0].layout;
}

TEST(ImageLayout, FollowsFromTheShape) {
  const std::vector<std::pair<Shape, std::string>> cases{
      {{84, 84, 3}, "hwc"},     {{19, 19, 17}, "hwc"},  {{17, 8, 8}, "chw"}, {{8, 84, 84}, "chw"},
      {{21, 16, 3}, "hwc"},     {{2, 6, 7}, "chw"},     {{3, 3, 2}, "flat"}, {{4, 4, 16}, "flat"},
      {{4, 16, 16, 3}, "chwc"}, {{4, 3, 9, 8}, "cchw"}, {{30, 12}, "flat"},  {{2, 3, 4}, "flat"}};
  for (const auto& [shape, layout] : cases) EXPECT_EQ(layout_of(shape), layout) << to_string(shape);
}

TEST(ImageLayout, MustBeStatedWhereConvolutionsCouldReadItInTwoWays) {
  for (const Shape& shape : {Shape{8, 6, 7}, Shape{8, 8, 8}}) {
    EXPECT_THAT(layout_of(shape), HasSubstr(R"("hwc" if the channels come last, "chw" if)"));
    EXPECT_EQ(layout_of(shape, {"env.layout=CHW"}), "chw");
    EXPECT_EQ(layout_of(shape, {"env.layout=flat"}), "flat");
    EXPECT_THAT(layout_of(shape, {"network.type=mlp"}), testing::SizeIs(3));
  }
  for (const char* wrong : {"hw", "hcw", "hwh", "nchw"})
    EXPECT_THAT(layout_of({8, 6, 7}, {std::string("env.layout=") + wrong}), HasSubstr("cannot be"));
  EXPECT_THAT(layout_of({8, 6, 7}, {"env.layout.board=chw"}), HasSubstr("names no field"));
}

TEST(ImageLayout, ASmallBoardTakesConvolutionsOnRequest) {
  const Settings conv{R"(network={"type": "layers", "layers": [{"type": "conv", "size": 2}]})"};
  EXPECT_EQ(layout_of({3, 3, 2}, conv), "hwc");
  EXPECT_EQ(layout_of({4, 4, 16}, conv), "hwc");
  EXPECT_EQ(layout_of({2, 3, 3}, conv), "chw");
  EXPECT_EQ(layout_of({6, 7}, conv), "hw");
}

TEST(ImageLayout, TheNetworkGetsEveryChannelOfAPixelTogether) {
  Rig rig;
  script_counting(rig, {2, 1, 2, 3});
  rig.probe({.learn = [](Update& update) {
    const Expr image = update.batch().observations.fields[0].value;
    EXPECT_THAT(image.shape(), testing::ElementsAre(1, 1, 2, 6));
    return reshape(image, {-1});
  }});
  rig.configure("Scripted", "probe", {"env.layout=chwc", "agent.rollout_steps=1"});
  rig.start();
  rig.rounds();
  // Element [frame, 0, x, colour] is 6 frame + 3 x + colour.
  EXPECT_THAT(rig.probed(), testing::ElementsAre(0, 1, 2, 6, 7, 8, 3, 4, 5, 9, 10, 11));
}

}  // namespace
}  // namespace troupe::test
