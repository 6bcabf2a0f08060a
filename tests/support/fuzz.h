// A seeded mutation fuzzer. A reader may accept its input or throw `Error`; under the sanitizers
// anything else fails the test. TROUPE_FUZZ_TRIALS sets the length of a longer run.
#pragma once

#include <gmock/gmock.h>

#include "support/graphs.h"
#include "troupe/random.h"

namespace troupe::test {

class FuzzTest : public testing::Test {
 protected:
  template <class Bytes>
  Bytes mutated(Bytes bytes, std::size_t within = 1 << 30) {
    using Byte = typename Bytes::value_type;
    constexpr std::string_view kTelling(
        "\0\x01\x7f\x80\xff"
        "09-,[]{}\"e",
        15);
    for (int edits = 1 + random_.below(3); edits > 0 && !bytes.empty(); --edits) {
      const auto place = [&] {
        return bytes.begin() + random_.below(static_cast<int>(std::min(bytes.size(), within)));
      };
      const auto at = place();
      const auto run = std::min<std::ptrdiff_t>(1 + random_.below(8), bytes.end() - at);
      const auto telling = static_cast<Byte>(kTelling[random_.below(kTelling.size())]);
      const int kind = random_.below(7);
      if (kind <= 1) *at = static_cast<Byte>(random_.bits());
      if (kind == 2) *at = telling;
      if (kind == 3) *at = *place();
      if (kind == 4) std::fill_n(at, run, telling);
      if (kind == 5) bytes.erase(at, at + run);
      if (kind == 6) bytes.insert(at, run, telling);
    }
    return bytes;
  }

  /// Both outcomes must occur, or the mutations miss the parser.
  void fuzz(int trials, const std::function<void()>& trial) {
    if (const char* longer = std::getenv("TROUPE_FUZZ_TRIALS")) trials = std::atoi(longer);
    int accepted = 0;
    for (int i = 0; i < trials; ++i) accepted += error_of(trial) == "nothing was thrown" ? 1 : 0;
    EXPECT_GT(accepted, 0);
    EXPECT_LT(accepted, trials);
  }

  Random random_{1};
};

}  // namespace troupe::test
