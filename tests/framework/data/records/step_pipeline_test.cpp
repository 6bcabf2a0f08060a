#include "step_pipeline.h"

#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "support/records.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

class Pipeline : public testing::Test {
 protected:
  /// Five files, of 0 to 400 steps, which are 1,000 in all. Two are compressed.
  Pipeline() {
    for (int file = 0, first = 0; file < 5; first += 100 * file++) {
      const std::string steps = numbered_steps(first, 100 * file);
      write_file(folder_ / ("part" + std::to_string(file)), file % 2 == 1 ? gzip(steps) : steps);
    }
  }

  StepPipeline open(Settings settings, int seed = 1, StepPipeline::Position start = {}) {
    settings.insert(settings.begin(), {"data.files=" + folder_ / "part*", "threads=2"});
    rig_.configure("Counter", "bc", settings);
    return {*rig_.experiment->data, rig_.experiment->model.env, 3, Random(seed), start};
  }

  static std::vector<int> read(StepPipeline& pipeline, std::size_t batch,
                               std::size_t most = 1'000'000) {
    struct Row {
      float observation;
      std::int32_t action;
    };
    std::vector<int> numbers;
    std::vector<Row> rows(batch);
    while (numbers.size() < most) {
      const std::size_t count = pipeline.next(std::as_writable_bytes(std::span(rows)));
      for (const Row& row : std::span(rows).first(count)) {
        numbers.push_back(static_cast<int>(row.observation));
        EXPECT_EQ(row.action, numbers.back() % 2);
      }
      if (count < batch) break;
    }
    return numbers;
  }
  std::vector<int> read_all(const Settings& settings, std::size_t batch, int seed = 1) {
    StepPipeline pipeline = open(settings, seed);
    return read(pipeline, batch);
  }

  TemporaryFolder folder_;
  Rig rig_;
};

TEST_F(Pipeline, GivesEveryStepOnceAnEpoch) {
  std::vector<int> all(1000);
  std::iota(all.begin(), all.end(), 0);
  for (const char* order : {"data.reproducible=false", "data.reproducible=true"}) {
    for (const char* readers : {"data.readers=1", "data.readers=3", "data.readers=9"}) {
      for (Settings queue : {Settings{"data.min_after_dequeue=0", "data.capacity=1"},
                             {"data.min_after_dequeue=50"},
                             {}}) {
        queue.insert(queue.end(), {order, readers});
        std::vector<int> numbers = read_all(queue, 70);
        ASSERT_EQ(numbers.size(), 3000U);
        for (auto epoch = numbers.begin(); epoch != numbers.end(); epoch += 1000) {
          std::sort(epoch, epoch + 1000);
          EXPECT_TRUE(std::equal(all.begin(), all.end(), epoch)) << order << " " << readers;
        }
      }
    }
  }
}

TEST_F(Pipeline, TakesTheFilesInANewOrderEachEpoch) {
  std::set<std::vector<int>> orders;
  for (int seed = 0; seed < 4; ++seed) {
    const std::vector<int> numbers =
        read_all({"data.readers=1", "data.min_after_dequeue=0", "data.capacity=1"}, 100, seed);
    for (auto epoch = numbers.begin(); epoch != numbers.end(); epoch += 1000)
      orders.emplace(epoch, epoch + 1000);
  }
  EXPECT_GT(orders.size(), 4U);  // of 12 draws from 24, where one order a seed would give 4
}

TEST_F(Pipeline, RepeatsWhenAskedAndGoesOnFromAPosition) {
  const Settings settings{"data.reproducible=true", "data.readers=3", "data.min_after_dequeue=120"};
  const std::vector<int> numbers = read_all(settings, 64);
  EXPECT_EQ(read_all(settings, 7), numbers);
  EXPECT_NE(read_all(settings, 64, 2), numbers);
  for (const std::size_t taken : {50, 1000, 1450}) {
    StepPipeline::Position position;
    {
      StepPipeline first = open(settings);
      read(first, 50, taken);
      position = first.position();
    }
    StepPipeline second = open(settings, 1, position);
    EXPECT_EQ(read(second, 64), std::vector(numbers.begin() + taken, numbers.end()));
  }
}

TEST_F(Pipeline, PassesOnAReadersErrorAndEndsWhileReadersWait) {
  {
    StepPipeline unfinished = open({"data.min_after_dequeue=0", "data.capacity=2"});
    read(unfinished, 5, 5);
  }
  write_file(folder_ / "part2", numbered_steps(0, 50) + "cut");
  for (const char* order : {"data.reproducible=false", "data.reproducible=true"}) {
    EXPECT_THAT(error_of([&] { read_all({order}, 10); }),
                testing::HasSubstr("part2: the record at byte"));
  }
  EXPECT_THAT(error_of([&] { read_all({"data.files=" + folder_ / "part0"}, 10); }),
              testing::HasSubstr("hold no step"));
}

}  // namespace
}  // namespace troupe::test
