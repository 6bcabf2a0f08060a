// Mutates valid files and mends their checksums, so that the damage reaches the parsers.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <xxhash.h>

#include "replay_segments.h"
#include "run_folder.h"
#include "support/fuzz.h"
#include "support/records.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

class Fuzz : public FuzzTest {
 protected:
  Rig rig_;
  TemporaryFolder folder_;
  std::string path_ = folder_ / "file";
};

TEST_F(Fuzz, TheRecordReader) {
  for (const char* env : {"Mixed", "PickOrder-v0"}) {
    ASSERT_TRUE(rig_.configure_small(env, "bc", {"env.frame_stack=2"}));
    const DataSettings& data = *rig_.experiment->data;
    const std::string example(TfRecordReader(data.paths[0]).next().value());
    fuzz(2000, [&] {
      std::string file;
      append_record(file, mutated(example));
      if (random_.below(10) == 0) file = mutated(random_.below(2) == 0 ? gzip(file) : file);
      write_file(path_, file);
      std::vector<std::byte> rows;
      StepReader(path_, rig_.experiment->model.env, data.features).read(9, rows);
    });
  }
}

TEST_F(Fuzz, TheCheckpointReader) {
  const std::string whole =
      read_file(source_path("tests/fixtures/replay_v1/checkpoints/last.safetensors"));
  const std::size_t digits = whole.find("xxh3:") + 5;
  const std::size_t header_end = whole.find("]}}", whole.rfind("data_offsets"));
  fuzz(1000, [&] {
    std::string file = mutated(whole, header_end);
    file.resize(whole.size());
    file.replace(digits, 16, 16, '0');
    file.replace(digits, 16, fmt::format("{:016x}", XXH3_64bits(file.data(), file.size())));
    write_file(path_, file);
    read_checkpoint(path_);
  });
}

TEST_F(Fuzz, TheStateThatAResumeGoesOnFrom) {
  ASSERT_TRUE(rig_.configure_small(
      "CartPole-v1", "dqn",
      {"agent.prioritized=true", "agent.n_step=3", "env.frame_stack=2", "network.hidden=[]"}));
  rig_.start();
  rig_.rounds(5);
  const NamedTensors whole = rig_.learner->checkpoint();
  ReplaySegments(Folder(folder_ / ""), "whole")
      .append(rig_.learner->updater().replay_log().value());
  const Path segment_file = std::filesystem::directory_iterator(folder_ / "whole")->path();
  const std::vector<std::string> names{"state/replay", "state/actor/0", "state/counters",
                                       "state/episodes", "records"};
  fuzz(500, [&] {
    NamedTensors tensors = whole;
    const std::string& name = names[random_.below(static_cast<int>(names.size()))];
    const auto damage = [&](std::vector<std::byte>& bytes) {
      const std::size_t size = bytes.size();
      bytes = mutated(bytes);
      bytes.resize(size);
    };
    if (name != "records") damage(tensors.at(name).bytes);
    rig_.start({.resume = &tensors});

    Checkpoint segment = read_checkpoint(segment_file);
    if (name == "records") damage(segment.tensors.at(name).bytes);
    if (name == "records" && random_.below(4) == 0) segment.steps += random_.below(3) - 1;
    const Folder folder(folder_ / "");
    const Path copy = "mutated" / segment_file.filename();
    folder.make("mutated");
    folder.move(write_checkpoint(folder, copy, segment), copy);
    rig_.learner->updater().restore(
        tensors, {.load = std::bind_front(&ReplaySegments::load, ReplaySegments(folder, "mutated")),
                  .notice = [](const std::string&) {}});
    rig_.rounds(2);
  });
}

}  // namespace
}  // namespace troupe::test
