#include <gmock/gmock.h>

#include "run_folder.h"
#include "support/graphs.h"
#include "support/process.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

Checkpoint small_checkpoint(std::int64_t steps, double weight = 1.5) {
  return {{{"w", HostTensor::from_values({DType::f32, {1, 2}}, Values{weight, -2})},
           {"state/bytes", HostTensor::from_values({DType::u8, {3}}, Values{1, 2, 3})},
           {"state/empty", HostTensor({DType::f64, {0, 2}})}},
          "{}",
          steps,
          0.25};
}

class RunFolderTest : public testing::Test {
 protected:
  std::int64_t newest_steps() {
    return writer_.reader()
        .newest_checkpoint([&](const std::string& text) { notices_ += text; })
        .value()
        .steps;
  }
  Path path_of(const std::string& name) const { return writer_.reader().checkpoint_path(name); }

  TemporaryFolder folder_;
  RunWriter writer_ = RunWriter::create(folder_ / "run", "{}", nullptr);
  std::string notices_;
};

TEST_F(RunFolderTest, ACheckpointComesBackWhole) {
  writer_.save_last(small_checkpoint(7));
  const Checkpoint loaded = read_checkpoint(path_of("last"));
  EXPECT_TRUE(loaded.tensors == small_checkpoint(7).tensors);
  EXPECT_EQ(loaded.steps, 7);
  EXPECT_EQ(loaded.seconds, 0.25);
}

TEST_F(RunFolderTest, AnyChangedByteOrCutIsFound) {
  writer_.save_last(small_checkpoint(7));
  const std::string whole = read_file(path_of("last"));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& bytes : {changed, whole.substr(0, at)}) {
      write_file(path_of("last"), bytes);
      ASSERT_THROW(read_checkpoint(path_of("last")), DamagedCheckpoint) << at;
    }
  }
}

TEST_F(RunFolderTest, ADamagedCheckpointIsNamedAndNeverReplacesTheOneBefore) {
  writer_.save_last(small_checkpoint(1));
  writer_.save_last(small_checkpoint(2));
  write_file(path_of("last"), "rubbish");
  EXPECT_EQ(newest_steps(), 1);
  EXPECT_THAT(notices_, HasSubstr("last.safetensors is damaged"));

  writer_.rewind(1, "{}");
  writer_.save_last(small_checkpoint(3));
  EXPECT_EQ(read_checkpoint(path_of("previous")).steps, 1);

  write_file(path_of("last"), "");
  write_file(path_of("previous"), "");
  EXPECT_THAT(error_of([&] { newest_steps(); }), HasSubstr("no whole checkpoint"));
}

TEST_F(RunFolderTest, ANanNeverReplacesAGoodCheckpoint) {
  writer_.save_last(small_checkpoint(1));
  EXPECT_THAT(error_of([&] { writer_.save_last(small_checkpoint(2, NAN)); }),
              HasSubstr("w is not finite"));
  EXPECT_EQ(read_checkpoint(path_of("last")).steps, 1);
}

TEST_F(RunFolderTest, AFullDiskIsAClearErrorAndLosesNothing) {
  writer_.save_last(small_checkpoint(1));
  std::filesystem::create_symlink("/dev/full", path_of("last").string() + ".partial");
  EXPECT_THAT(error_of([&] { writer_.save_last(small_checkpoint(2)); }),
              HasSubstr("the disk is full"));
  EXPECT_EQ(read_checkpoint(path_of("last")).steps, 1);
}

TEST_F(RunFolderTest, RewindingDropsLaterAndHalfWrittenMetrics) {
  for (const char* tail : {"{\"steps\":30}\n{\"steps\":40}\n", "{\"steps\":3"}) {
    write_file(folder_ / "run/metrics.jsonl",
               "{\"steps\":10}\n{\"steps\":20}\n" + std::string(tail));
    writer_.rewind(20, "{}");
    writer_.log("next\n");
    EXPECT_EQ(read_file(folder_ / "run/metrics.jsonl"), "{\"steps\":10}\n{\"steps\":20}\nnext\n");
  }
}

TEST_F(RunFolderTest, TheBestScoreHoldsAcrossAResume) {
  const auto offer = [](RunWriter& writer, std::int64_t steps, double score) {
    writer.save_evaluation(small_checkpoint(steps), {.episodes = 1, .mean_return = score});
  };
  offer(writer_, 1, -9);
  offer(writer_, 2, -5);
  writer_ = RunWriter::create(folder_ / "other", "{}", nullptr);
  writer_ = RunWriter::open(folder_ / "run");
  EXPECT_EQ(writer_.rewind(2, "{}"), 2);
  offer(writer_, 3, -7);
  EXPECT_EQ(read_checkpoint(path_of("best")).steps, 2);
}

}  // namespace
}  // namespace troupe::test
