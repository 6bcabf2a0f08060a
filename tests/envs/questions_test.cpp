#include <gmock/gmock.h>

#include <deque>
#include <map>

#include "questions/navigator.h"
#include "questions/search.h"
#include "support/lone.h"

namespace troupe::questions {
namespace {

using test::Lone;
using test::Values;

enum SeenField : std::uint8_t { kMap, kAround, kQuestion, kPitch, kTime, kValid, kTruth };
constexpr int kToAnswer = 31, kLookUp = 27;
constexpr int kMapBytes = kCells * SemanticMap::kChannels;

std::vector<Pose> all_poses(const Kitchen& kitchen) {
  std::vector<Pose> poses;
  for (int number = 0; number < 4 * kCells; ++number) {
    if (kitchen.is_free(cell_of(number / 4))) poses.push_back({cell_of(number / 4), number % 4});
  }
  return poses;
}

/// Looks from every pose at every pitch, and gives the map.
std::vector<std::uint8_t> look_everywhere(const Kitchen& kitchen, Search search, bool opening) {
  Random random(1);
  for (const Pose pose : all_poses(kitchen)) {
    search.pose = pose;
    for (search.pitch = -1; search.pitch <= 1; ++search.pitch) {
      if (const int door = search.handled(kitchen, true); opening && door >= 0)
        search.shut.reset(door);
      search.look(kitchen, 0, random);
    }
  }
  std::vector<std::uint8_t> map(kMapBytes);
  search.map.write_whole(map);
  return map;
}

int answer_from(std::span<const std::uint8_t> map, int type, int object, int container) {
  int found = 0;
  for (int cell = 0; cell < kCells; ++cell) {
    const auto scores = map.subspan(std::size_t{SemanticMap::kChannels} * cell);
    if (scores[SemanticMap::kFirstObject + object] > 0 &&
        (type != kContainment || scores[SemanticMap::kFirstKind + container] > 0))
      ++found;
  }
  return type == kCounting ? found : std::min(found, 1);
}

TEST(Questions, OneWhoInspectsEverythingIsAlwaysRight) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Kitchen kitchen(random.fork(0));
    const Search search = Search::begin(kitchen, random);
    const Question& asked = search.question;
    EXPECT_EQ(answer_from(look_everywhere(kitchen, search, true), asked.type, asked.object,
                          asked.container),
              asked.answer)
        << "seed " << seed;
  }
}

// The rarest question is drawn some 400 times, for which a share has a standard error of 0.025.
TEST(Questions, HaveEquallyLikelyAnswersInEachKitchen) {
  for (int seed = 0; seed < 3; ++seed) {
    Random random(seed);
    const Kitchen kitchen(random.fork(0));
    std::map<std::string, std::vector<int>> answers;
    for (int i = 0; i < 24'000; ++i) {
      const Question question = Question::draw(kitchen, random);
      answers[question.text()].push_back(question.answer);
    }
    for (const auto& [text, given] : answers) {
      const int choices = text.starts_with("How many") ? 4 : 2;
      for (int answer = 0; answer < choices; ++answer) {
        EXPECT_NEAR(static_cast<double>(std::ranges::count(given, answer)) / given.size(),
                    1.0 / choices, 0.1)
            << text;
      }
    }
  }
}

TEST(Questions, AShutDoorHidesWhatIsBehindIt) {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const Kitchen kitchen(random.fork(0));
    const Search search = Search::begin(kitchen, random);
    Search other = search;
    for (Receptacles& holders : other.question.holders) holders ^= other.shut;
    EXPECT_EQ(look_everywhere(kitchen, search, false), look_everywhere(kitchen, other, false));
    EXPECT_NE(look_everywhere(kitchen, search, true), look_everywhere(kitchen, other, true));
  }
}

// There are over 1,400 things and 2,000 empty places, so the standard errors are under 0.011 and
// 0.003.
TEST(Questions, ALookMissesThingsAndImaginesOthersAtTheGivenRates) {
  std::array<double, 2> places{}, detections{};  // by whether a thing is there
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Kitchen kitchen(random.fork(0));
    Search start = Search::begin(kitchen, random);
    start.shut.reset();
    for (std::size_t i = 0; i < kitchen.receptacles().size(); ++i) {
      const Receptacle& receptacle = kitchen.receptacles()[i];
      const std::vector<Pose> poses = all_poses(kitchen);
      const auto facing =
          std::ranges::find(poses, receptacle.cell, [](Pose pose) { return pose.at(1); });
      if (facing == poses.end()) continue;
      Search search = start;
      search.pose = *facing;
      search.pitch = receptacle.height;
      search.look(kitchen, 0.2, random);
      for (int object = 0; object < kObjects; ++object) {
        const int there = search.question.holders[object][i] ? 1 : 0;
        ++places.at(there);
        if (search.map.score(receptacle.cell, SemanticMap::kFirstObject + object) > 0)
          ++detections.at(there);
      }
    }
  }
  EXPECT_NEAR(detections[1] / places[1], 0.8, 0.04);
  EXPECT_NEAR(detections[0] / places[0], 0.02, 0.01);
}

TEST(SemanticMap, AveragesDetectionsAndFadesOnAMiss) {
  SemanticMap map = SemanticMap::blank();
  for (const auto& [confidence, score] : {std::pair(0.9, 0.9), {0.7, 0.8}, {0.0, 0.64}}) {
    map.detect({2, 3}, 1, confidence);
    EXPECT_NEAR(map.score({2, 3}, SemanticMap::kFirstObject + 1), score, 1.0 / 255);
  }
}

TEST(SemanticMap, GivesTheSameCropWhenRoomAndSearcherTurnTogether) {
  const auto turned = [](Cell cell) { return Cell{cell.y, kSide - 1 - cell.x}; };
  const auto crop = [](const SemanticMap& map, Pose pose) {
    std::vector<std::uint8_t> bytes(std::size_t{11} * 11 * SemanticMap::kChannels);
    map.write_crop(pose, bytes);
    return bytes;
  };
  Random random(1);
  SemanticMap map = SemanticMap::blank(), other = map;
  for (int cell = 0; cell < kCells; ++cell) {
    const double confidence = random.uniform();
    map.detect(cell_of(cell), 0, confidence);
    other.detect(turned(cell_of(cell)), 0, confidence);
  }
  for (int number = 0; number < 4 * kCells; ++number) {
    const Pose pose{cell_of(number / 4), number % 4};
    EXPECT_EQ(crop(map, pose), crop(other, Pose{turned(pose.cell), pose.heading}.turned(1)));
    EXPECT_NE(crop(map, pose), crop(map, pose.turned(1)));
  }
}

int cells_with(const Lone& env, int channel) {
  int count = 0;
  for (int cell = 0; cell < kCells; ++cell)
    count += env.seen[kMap].as<std::uint8_t>()[cell * SemanticMap::kChannels + channel] > 0 ? 1 : 0;
  return count;
}

double seen_answer(const Lone& env) {
  const auto asked = env.seen[kQuestion].as<std::int32_t>();
  return answer_from(env.seen[kMap].as<std::uint8_t>(), asked[0], asked[1], asked[2]);
}

/// Any valid command but to answer.
double valid_command(const Lone& env, Random& random) {
  while (true) {
    const int command = random.below(2) == 0 ? random.below(kWindow) : kWindow + random.below(5);
    if (env.seen[kValid].as<std::uint8_t>()[command] == 1) return command;
  }
}

TEST(Questions, EvidenceMakesEveryKindOfAnswerCertainAndPaysForIt) {
  Lone env("Questions-v0");
  Random random(1);
  std::map<std::pair<int, double>, int> settled;
  for (int episode = 0; episode < 600; ++episode) {
    env.reset();
    Outcome outcome{.reward = 1};
    while (!outcome.truncated && env.metric("evidence") == 0)
      outcome = env.step({valid_command(env, random), 0});
    if (outcome.truncated) {
      EXPECT_GT(outcome.reward, -0.01);
      EXPECT_EQ(env.metric("moves"), 200);
      continue;
    }
    EXPECT_GE(outcome.reward, 1);
    const double answer = seen_answer(env);
    const bool honest = episode % 4 != 0;
    ++settled[{env.seen[kQuestion].as<std::int32_t>()[0], answer}];
    outcome = env.step({kToAnswer, honest ? answer : std::fmod(answer + 1, 4)});
    EXPECT_TRUE(outcome.terminated);
    EXPECT_EQ(outcome.reward, honest ? 1 : -3);
    EXPECT_EQ(env.metric("accuracy"), honest ? 1 : 0);
  }
  EXPECT_EQ(settled.size(), 2U + 4 + 2) << "no and 0 too";
}

TEST(Questions, PaysForUncoveredCellsAndNotForALuckyGuess) {
  Lone env("Questions-v0");
  Random random(1);
  int thirteens = 0;
  for (int episode = 0; episode < 300; ++episode) {
    env.reset();
    const int unseen = cells_with(env, SemanticMap::kUnseen);
    const double reward = env.step({static_cast<double>(kWindow), 0}).reward;
    if (env.metric("evidence") == 1) continue;
    if (unseen - cells_with(env, SemanticMap::kUnseen) == 13 && reward < 0.2) {
      EXPECT_NEAR(reward, 0.049, 1e-9);
      ++thirteens;
    }
    EXPECT_EQ(env.step({kToAnswer, env.seen[kTruth].values()[0]}).reward, -3);
    EXPECT_EQ(env.metric("accuracy"), 1);
  }
  EXPECT_GT(thirteens, 0);
}

TEST(Questions, ACommandFailsIfAndOnlyIfItIsInvalidAndAlwaysTakesAMove) {
  for (const bool flat : {false, true}) {
    Lone env("Questions-v0", {std::string("env.options.flat=") + (flat ? "true" : "false")});
    Random random(1);
    for (int episode = 0; episode < 300; ++episode) {
      env.reset();
      const int command = random.below(flat ? 7 : kToAnswer);
      const bool valid = env.seen[kValid].as<std::uint8_t>()[command] == 1;
      env.step({static_cast<double>(command), 0});
      EXPECT_EQ(env.metric("invalid"), valid ? 0 : 1);
      EXPECT_GE(env.metric("moves"), 1);
    }
  }
  Lone env("Questions-v0");
  env.reset();
  for (int i = 0; i < 4; ++i) env.step({kLookUp, 0});
  EXPECT_EQ(env.metric("invalid"), 0.75) << "one can look up once";
}

int fewest_moves(const Kitchen& kitchen, Pose from, Pose to) {
  std::vector<Pose> met{from};
  for (std::deque<std::pair<Pose, int>> queue{{from, 0}};; queue.pop_front()) {
    const auto [pose, moves] = queue.front();
    if (pose == to) return moves;
    for (const Pose next : {Pose{pose.at(1), pose.heading}, pose.turned(1), pose.turned(-1)}) {
      if (!kitchen.is_free(next.cell) || std::ranges::count(met, next) > 0) continue;
      met.push_back(next);
      queue.emplace_back(next, moves + 1);
    }
  }
}

TEST(Navigator, ThatKnowsTheRoomTakesTheFewestMovesAndOneThatDoesNotBumpsNoCellTwice) {
  int bumps = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Kitchen kitchen(random.fork(0));
    const Pose start = kitchen.random_pose(random);
    Walk walk = Walk::to(kitchen.random_pose(random).cell, start), blind = walk;
    Costs costs = Costs::true_of(kitchen);
    while (walk.pose != walk.goal) ASSERT_TRUE(walk.move(kitchen, costs));
    EXPECT_EQ(walk.moves, fewest_moves(kitchen, start, walk.goal));

    costs = Costs::unknown();
    std::vector<Cell> bumped;
    while (blind.pose != blind.goal) {
      if (blind.move(kitchen, costs)) continue;
      ASSERT_EQ(std::ranges::count(bumped, blind.pose.at(1)), 0);
      bumped.push_back(blind.pose.at(1));
      ++bumps;
    }
  }
  EXPECT_GT(bumps, 0);
}

}  // namespace
}  // namespace troupe::questions
