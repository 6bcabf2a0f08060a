#include "troupe/policy.h"

#include <nlohmann/json.hpp>

#include "frozen_policy.h"
#include "json.h"
#include "support/allocations.h"
#include "support/fuzz.h"
#include "support/process.h"

namespace troupe::test {
namespace {

/// The fixture has an LSTM, two stacked frames, normalisation, and a mask over three choices.
class PolicyLibrary : public FuzzTest {
 protected:
  void TearDown() override { troupe_policy_free(policy_); }

  std::string load(const std::string& file) {
    troupe_policy_free(policy_);
    const char* error = troupe_policy_load_bytes(file.data(), file.size(), &policy_);
    EXPECT_EQ(error == nullptr, policy_ != nullptr);
    return error == nullptr ? "" : error;
  }
  std::string act(const std::vector<float>& seen, const std::vector<std::uint8_t>& mask = {}) {
    const char* error =
        troupe_policy_act(policy_, seen.data(), seen.size(), mask.empty() ? nullptr : mask.data(),
                          mask.size(), &action_, 1);
    return error == nullptr ? "" : error;
  }
  /// Gives it the right CRC-32, worked out bit by bit.
  static std::string sealed(std::string content) {
    std::uint32_t crc = ~0U;
    for (const unsigned char byte : content) {
      crc ^= byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 == 1 ? 0xedb88320 : 0);
    }
    for (int shift = 0; shift < 32; shift += 8) content += static_cast<char>(~crc >> shift);
    return content;
  }

  std::string file_ = read_file(source_path("tests/fixtures/policy_v1/policy"));
  std::string content_ = file_.substr(0, file_.size() - 4);
  TroupePolicy* policy_ = nullptr;
  float action_ = -1;
};

// The answers are those of ONNX Runtime, for the same run.
TEST_F(PolicyLibrary, PlaysAFileOfVersion1AndARefusedCallChangesNothing) {
  ASSERT_EQ(load(file_), "");
  const auto steps = lines_of(read_file(source_path("tests/fixtures/policy_v1/steps.jsonl")));
  ASSERT_EQ(steps.size(), 60U);
  for (const std::string& line : steps) {
    const Json step = Json::parse(line);
    if (step["reset"] == true) troupe_policy_reset(policy_);
    EXPECT_THAT(act({1, NAN, 1}), testing::HasSubstr("not finite"));
    EXPECT_THAT(act({1, 1}), testing::HasSubstr("observation_size"));
    EXPECT_THAT(act({1, 1, 1}, {1, 1}), testing::HasSubstr("mask_size"));
    EXPECT_THAT(act({1, 1, 1}, {0, 0, 0}), testing::HasSubstr("allows no choice"));
    ASSERT_EQ(act(step["observation"], step["action_mask"]), "");
    EXPECT_EQ(action_, step["action"].get<float>());
  }
}

TEST_F(PolicyLibrary, AllocatesNothingInACall) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer has its own operator new, which this test cannot count";
#endif
  const std::vector<float> seen{0.1, 0.2, 0.3};
  const std::size_t at_first = allocations_so_far();
  ASSERT_EQ(load(file_), "");
  const std::size_t before = allocations_so_far();
  ASSERT_GT(before, at_first);
  for (int step = 0; step < 4; ++step) {
    EXPECT_TRUE(act(seen).empty());
    if (step == 1) troupe_policy_reset(policy_);
  }
  EXPECT_EQ(allocations_so_far(), before);
}

TEST_F(PolicyLibrary, SamplesAndGivesOutputsWithoutAllocatingAndRefusesWrongCalls) {
  ASSERT_EQ(load(read_file(source_path("tests/fixtures/policy_v2/policy"))), "");
  const std::vector<float> seen(troupe_policy_observation_size(policy_), 0.1F);
  float value = 0;
  const auto output = [&](TroupePolicyOutput which, std::size_t size) {
    return troupe_policy_output(policy_, which, &value, size);
  };
  EXPECT_THAT(output(TROUPE_POLICY_VALUE, 1), testing::HasSubstr("has not been called"));
  EXPECT_THAT(troupe_policy_set_temperature(policy_, NAN), testing::HasSubstr("must be from 0"));
  ASSERT_EQ(troupe_policy_set_temperature(policy_, 1), nullptr);
  const std::size_t before = allocations_so_far();
  EXPECT_TRUE(act(seen).empty());
  EXPECT_EQ(output(TROUPE_POLICY_VALUE, 1), nullptr);
  EXPECT_EQ(allocations_so_far(), before);
  EXPECT_THAT(output(TROUPE_POLICY_PROBABILITIES, 1), testing::HasSubstr("size is not"));
  for (const TroupePolicyOutput absent : {int{TROUPE_POLICY_MEAN}, -1, 5})
    EXPECT_THAT(output(absent, 1), testing::HasSubstr("does not have"));
}

TEST_F(PolicyLibrary, SaysWhyAFileCannotBeLoaded) {
  EXPECT_EQ(sealed(content_), file_);
  EXPECT_THAT(load(content_), testing::HasSubstr("damaged or cut short"));
  EXPECT_THAT(load(""), testing::HasSubstr("not a policy file"));
  content_[kPolicySignature.size()] = 3;
  EXPECT_THAT(load(sealed(content_)), testing::HasSubstr("format version 3"));
  EXPECT_THAT(troupe_policy_load("absent", &policy_), testing::HasSubstr("absent: No such file"));
  EXPECT_THAT(troupe_policy_load("/dev/zero", &policy_), testing::HasSubstr("not a policy file"));
  EXPECT_THAT(act({1, 1, 1}), testing::HasSubstr("null"));
}

TEST_F(PolicyLibrary, SurvivesMutatedFilesWithRightChecksums) {
  std::string newer = read_file(source_path("tests/fixtures/policy_v2/policy"));
  newer.resize(newer.size() - sizeof(std::uint32_t));
  fuzz(1500, [&] {
    std::swap(content_, newer);
    if (const std::string error = load(sealed(mutated(content_))); !error.empty())
      throw Error(error);
    troupe_policy_set_temperature(policy_, 1);
    act(std::vector<float>(std::min<std::size_t>(troupe_policy_observation_size(policy_), 99)));
    std::vector<float> values(
        std::min<std::size_t>(troupe_policy_output_size(policy_, TROUPE_POLICY_Q_VALUES), 99));
    troupe_policy_output(policy_, TROUPE_POLICY_Q_VALUES, values.data(), values.size());
  });
}

}  // namespace
}  // namespace troupe::test
