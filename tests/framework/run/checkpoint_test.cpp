#include <gmock/gmock.h>

#include "run_writer.h"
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
  Path path_of(const std::string& name) const { return folder_ / "run" / checkpoint_file(name); }
  void save_last(const Checkpoint& checkpoint) { writer_.save(checkpoint, 0); }
  /// As a resume from that step does, up to its first line of metrics.
  void go_on_from(std::int64_t steps, const std::vector<std::string>& damaged = {}) {
    writer_.resume({.steps = steps, .config = "{}", .damaged = damaged});
    writer_.log_evaluation("");
  }

  TemporaryFolder folder_;
  RunWriter writer_ = RunWriter::create(folder_ / "run", "{}", {}, nullptr);
  std::string notices_;
};

TEST_F(RunFolderTest, ACheckpointComesBackWhole) {
  save_last(small_checkpoint(7));
  const Checkpoint loaded = read_checkpoint(path_of("last"));
  EXPECT_TRUE(loaded.tensors == small_checkpoint(7).tensors);
  EXPECT_EQ(loaded.steps, 7);
  EXPECT_EQ(loaded.seconds, 0.25);
}

TEST_F(RunFolderTest, AnyChangedByteOrCutIsFound) {
  save_last(small_checkpoint(7));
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
  save_last(small_checkpoint(1));
  save_last(small_checkpoint(2));
  write_file(path_of("last"), "rubbish");
  EXPECT_EQ(newest_steps(), 1);
  EXPECT_THAT(notices_, HasSubstr("last.safetensors is damaged"));

  go_on_from(1, {"last"});
  save_last(small_checkpoint(3));
  EXPECT_EQ(read_checkpoint(path_of("previous")).steps, 1);

  write_file(path_of("last"), "");
  write_file(path_of("previous"), "");
  EXPECT_THAT(error_of([&] { newest_steps(); }), HasSubstr("no whole checkpoint"));
}

TEST_F(RunFolderTest, ANanNeverReplacesAGoodCheckpoint) {
  save_last(small_checkpoint(1));
  EXPECT_THAT(error_of([&] { save_last(small_checkpoint(2, NAN)); }), HasSubstr("w is not finite"));
  EXPECT_EQ(read_checkpoint(path_of("last")).steps, 1);
}

TEST_F(RunFolderTest, AFullDiskIsAClearErrorAndLosesNothing) {
  save_last(small_checkpoint(1));
  std::filesystem::create_symlink("/dev/full", path_of("last").string() + ".partial");
  EXPECT_THAT(error_of([&] { save_last(small_checkpoint(2)); }), HasSubstr("the disk is full"));
  EXPECT_EQ(read_checkpoint(path_of("last")).steps, 1);
}

TEST_F(RunFolderTest, AFullDiskDelaysLinesAndTheStatusButEndsNothing) {
  for (const char* file : {"status.json.partial", "evaluations.jsonl"})
    std::filesystem::create_symlink("/dev/full", folder_ / "run/" + file);
  writer_.save_status(1, "{}");
  writer_.log_evaluation("{\"steps\":1}\n");
  EXPECT_THAT(error_of([&] { save_last(small_checkpoint(1)); }), HasSubstr("the disk is full"));
  EXPECT_EQ(newest_steps(), 1) << "the checkpoint is written all the same";
}

TEST_F(RunFolderTest, AResumeDropsLaterAndHalfWrittenMetricsAndNoOthers) {
  const std::string kept = "{\"steps\":10}\n{\"steps\":9999}\nrubbish\n{\"steps\":20}\n";
  for (const char* tail : {"{\"steps\":30}\n{\"steps\":4}\n{\"steps\":50}\n", "{\"steps\":3"}) {
    write_file(folder_ / "run/metrics.jsonl", kept + tail);
    go_on_from(20);
    EXPECT_EQ(read_file(folder_ / "run/metrics.jsonl"), kept);
  }
}

TEST_F(RunFolderTest, KeepsTheNewestNumberedCheckpoints) {
  for (const int steps : {9, 10, 11, 100}) writer_.save(small_checkpoint(steps), 3);
  writer_.save(small_checkpoint(101), 0);
  EXPECT_THAT(writer_.reader().checkpoint_names(),
              testing::UnorderedElementsAre("last", "previous", "step-10", "step-11", "step-100"));
}

}  // namespace
}  // namespace troupe::test
