#pragma once

#include "emulator/controls.h"
#include "parity.h"
#include "support/run_test.h"

namespace troupe::test {

/// For tests that steer the emulated GPU, or watch what it is asked to do.
class EmulatedTest : public RunTest {
 protected:
  ~EmulatedTest() override { controls_ = {}; }

  emulator::Controls& controls_ = emulator::controls();
};

}  // namespace troupe::test
