#include "support/records.h"

#include <gmock/gmock.h>

#include "recorded_steps.h"
#include "support/rig.h"

namespace troupe::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;

class Records : public testing::Test {
 protected:
  /// Every row's values, end to end.
  Values read(const std::string& path, const std::string& env = "Counter",
              const Settings& settings = {}) {
    rig_.configure(env, "bc", settings);
    const EnvSetup& setup = rig_.experiment->model.env;
    std::vector<std::byte> rows;
    StepReader(path, setup, rig_.experiment->data->features).read(1000, rows);
    Values all;
    for (auto next = rows.begin(); next != rows.end();) {
      for (HostTensor& column : make_table(StepReader::row_columns(setup), 1)) {
        std::copy_n(next, column.bytes.size(), column.bytes.begin());
        next += std::ssize(column.bytes);
        for (const double value : column.values()) all.push_back(value);
      }
    }
    return all;
  }
  Values read_bytes(const std::string& bytes, const Settings& settings = {}) {
    write_file(path_, bytes);
    return read(path_, "Counter", settings);
  }
  std::string problem_with(const std::string& bytes, const Settings& settings = {}) {
    return error_of([&] { read_bytes(bytes, settings); });
  }
  static std::string framed(const std::string& payload) {
    std::string file;
    append_record(file, payload);
    return file;
  }

  Rig rig_;
  TemporaryFolder folder_;
  std::string path_ = folder_ / "steps.tfrecord";
};

// Both follow from the formats' definitions.
TEST_F(Records, HaveTheBytesThatTheFormatsPrescribe) {
  EXPECT_EQ(framed("abc"),
            "\x03\0\0\0\0\0\0\0\xb0\x99\x49\x0e"
            "abc"
            "\x6e\x57\xf1\x21"s);
  ExampleBuilder example;
  example.add("a", std::int64_t{1});
  EXPECT_EQ(example.finish(),
            "\x0a\x0c\x0a\x0a\x0a\x01"
            "a"
            "\x12\x05\x1a\x03\x0a\x01\x01");
}

// tests/reference/record_tensorflow.py says what these hold.
TEST_F(Records, ThatTensorFlowWroteAreReadUnderTheirOwnNames) {
  const Settings names{"data.features.observation=state", "data.features.action=torque",
                       "data.features.is_last=done"};
  for (const std::string name : {"plain", "gzip", "zlib"}) {
    // A torque of -2 to 2 is an action of -1 to 1.
    EXPECT_EQ(
        read(source_path("tests/reference/tensorflow_" + name + ".tfrecord"), "Pendulum-v1", names),
        (Values{0, 0.5, -1, -1, 1, 0.5, -2, -0.5, 2, 0.5, -3, 0}))
        << name;
  }
}

// The counter shows 0 to 3, and the record of the 3 has no action.
TEST_F(Records, OfFormatVersion1AreReadAndTheirFramesStacked) {
  const Values rows =
      read(source_path("tests/fixtures/counter_v1.tfrecord"), "Counter", {"env.frame_stack=2"});
  ASSERT_EQ(rows.size(), 2 * 3 * 3U);
  Values stacks;
  for (std::size_t i = 0; i < rows.size(); i += 3)
    stacks.insert(stacks.end(), {rows[i], rows[i + 1]});
  EXPECT_EQ(stacks, (Values{0, 0, 0, 1, 1, 2, 0, 0, 0, 1, 1, 2}));
}

TEST_F(Records, MayHaveUnpackedListsUnknownFieldsAndRawBytes) {
  const std::string unknown = "\x28\x07";
  const std::string action = "\x0a\x10\x12\x06"s + unknown +
                             "\x1a\x02\x08\x01"
                             "\x0a\x06"
                             "action";
  const std::string unpacked =
      "\x0a\x16\x0a\x0b"
      "observation"
      "\x12\x07\x12\x05\x0d\0\0\x20\x40"s;
  const std::string raw =
      "\x0a\x17\x0a\x0b"
      "observation"
      "\x12\x08\x0a\x06\x0a\x04\0\0\x20\x40"s;
  const std::string wide =
      "\x0a\x1b\x0a\x0b"
      "observation"
      "\x12\x0c\x0a\x0a\x0a\x08\0\0\0\0\0\0\x04\x40"s;
  for (const std::string& observation : {unpacked, raw, wide}) {
    const std::string features = action + unknown + observation;
    EXPECT_EQ(read_bytes(framed(unknown + "\x0a" + static_cast<char>(features.size()) + features)),
              (Values{2.5, 1}));
  }
}

// Pendulum's torque is from -2 to 2.
TEST_F(Records, AContinuousActionIsClippedUnlessItIsFarOut) {
  const auto read_torque = [&](float torque) {
    ExampleBuilder example;
    const std::array<float, 3> observation{};
    example.add("observation", {DType::f32, {3}}, observation.data());
    example.add("action", torque);
    write_file(path_, framed(example.finish()));
    return read(path_, "Pendulum-v1").back();
  };
  EXPECT_EQ(read_torque(5), 1);
  EXPECT_THAT(error_of([&] { read_torque(50); }), HasSubstr("far outside -2 to 2"));
}

TEST_F(Records, AFloodOfEmptyFeaturesIsRefused) {
  std::string flood = "\x0a\x80\x80\x01";  // 16,384 bytes follow
  for (int i = 0; i < 8192; ++i) flood += "\x0a\0"s;
  EXPECT_THAT(problem_with(framed(flood)), HasSubstr("over 4096 features"));
}

TEST_F(Records, WildcardsGoToAnyDepthAndFindEachFileOnce) {
  const std::string top = folder_ / "odd [1]";
  std::filesystem::create_directories(top + "/a/b");
  for (const char* name : {"/x.rec", "/a/y.rec", "/a/b/z.rec", "/a/.hidden.rec", "/a/other"})
    write_file(top + name, "");
  const auto found = [&](const std::vector<std::string>& paths) {
    return DataSettings{paths}.find_files();
  };
  EXPECT_EQ(found({top + "/**/*.rec"}),
            (std::vector{top + "/a/b/z.rec", top + "/a/y.rec", top + "/x.rec"}));
  EXPECT_EQ(found({top + "/a/../x.rec", top + "/[w-z].rec", top + "/?/*.rec"}),
            (std::vector{top + "/a/../x.rec", top + "/a/y.rec"}));
  EXPECT_EQ(found({top + "/a/**"}).size(), 3U);
}

// 35,615 is 0x8b1f, so the file starts as gzip does.
TEST_F(Records, APlainFileThatLooksCompressedIsStillPlain) {
  write_file(path_, framed(std::string(35615, 'x')) + framed(std::string(300'000, 'y')));
  TfRecordReader reader(path_);
  EXPECT_EQ(reader.next()->size(), 35615U);
  EXPECT_EQ(reader.next(), std::string(300'000, 'y'));
  EXPECT_FALSE(reader.next());
}

TEST_F(Records, AnyCutOrChangedByteIsReportedWithTheFileAndTheOffset) {
  const std::string whole = numbered_steps(0, 3);
  const std::size_t each = whole.size() / 3;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 4;
    const auto names_the_place =
        HasSubstr(path_ + ": the record at byte " + std::to_string(at / each * each) + ":");
    EXPECT_THAT(problem_with(changed), AllOf(names_the_place, HasSubstr("checksum")));
    if (at % each == 0) continue;
    EXPECT_THAT(problem_with(whole.substr(0, at)),
                AllOf(names_the_place, HasSubstr("the file ends")));
  }
  const std::string packed = gzip(whole);
  EXPECT_EQ(read_bytes(packed + packed).size(), 12U);
  for (std::size_t at = 2; at < packed.size(); ++at) {
    EXPECT_THAT(problem_with(packed.substr(0, at)),
                AllOf(HasSubstr("of the uncompressed data"), HasSubstr("cut short")))
        << at;
  }
}

TEST_F(Records, AHugeAnnouncedLengthIsRefusedBeforeAnythingIsAllocated) {
  // A record's payload is followed by its checksum, so framing a length gives a valid header.
  const auto announcing = [](std::uint64_t length) {
    return framed(std::string(reinterpret_cast<const char*>(&length), 8)).substr(12);
  };
  EXPECT_THAT(problem_with(announcing(std::uint64_t{1} << 62)), HasSubstr("the limit is 256 MiB"));
  EXPECT_THAT(problem_with(announcing(200 << 20) + "abc"),
              HasSubstr("209715200 bytes, but the file ends after 3"));
}

TEST_F(Records, AWrongFeatureIsReportedWithWhatWasFoundAndWhatWasExpected) {
  const auto step = [](const std::string& name, const Values& observation, double action,
                       std::int64_t version = 1) {
    ExampleBuilder example;
    const HostTensor values =
        HostTensor::from_values({DType::f32, {std::ssize(observation)}}, observation);
    example.add(name, values.type, values.bytes.data());
    example.add("action", static_cast<float>(action));
    example.add("troupe_format", version);
    return framed(example.finish());
  };
  EXPECT_EQ(read_bytes(step("obs", {2}, 1), {"data.features.observation=obs"}), (Values{2, 1}));
  EXPECT_THAT(problem_with(step("obs", {2}, 1)),
              HasSubstr("no feature \"observation\", but only action, obs,"));
  EXPECT_THAT(problem_with(step("observation", {2, 3}, 1)),
              HasSubstr("holds 2 floats, but f32[1] is expected"));
  EXPECT_THAT(problem_with(step("observation", {NAN}, 1)), HasSubstr("is not finite"));
  EXPECT_THAT(problem_with(step("observation", {2}, 0.5)), HasSubstr("holds 0.5, but i32[1]"));
  EXPECT_THAT(problem_with(step("observation", {2}, 2)),
              HasSubstr("is 2, which is outside Discrete(2)"));
  EXPECT_THAT(problem_with(step("observation", {2}, 1, 2)), HasSubstr("format version 2"));
  EXPECT_THAT(problem_with(step("observation", {2}, 1), {"env.frame_stack=2"}),
              HasSubstr("is_first"));
  EXPECT_THAT(problem_with(step("observation", {2}, 1), {"data.features.is_last=end"}),
              HasSubstr("no feature \"end\""));
  EXPECT_THAT(problem_with(framed("\x0a\x7f")), HasSubstr("not a tf.train.Example"));
  EXPECT_THAT(problem_with("observation,action\n1,0\n"), HasSubstr("may not be a TFRecord file"));
}

}  // namespace
}  // namespace troupe::test
