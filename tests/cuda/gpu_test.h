#pragma once

#include "parity.h"
#include "support/run_test.h"

namespace troupe::test {

/// Runs on the machine's GPU or the emulated one, whichever the executable's tree has.
class GpuTest : public RunTest {
 protected:
  void SetUp() override {
    if (find_gpus().usable.empty()) GTEST_SKIP() << "no usable GPU: " << find_gpus().problem;
  }
};

}  // namespace troupe::test
