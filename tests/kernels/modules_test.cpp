#include "modules.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "cpu/instruction_set.h"
#include "cuda/module.h"
#include "support/process.h"
#include "troupe/version.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

// Loading binds every symbol, and needs no driver.
TEST(CudaModule, LoadsAndFindsAGpuOrSaysWhyNot) {
  if (!std::filesystem::exists(module_path("cuda"))) {
    GTEST_SKIP() << "this build has no CUDA module: it is sanitized, or there is no toolkit";
  }
  const Gpus gpus = load_module<const CudaModule*()>("cuda", "troupe_cuda_module")()->find_gpus();
  EXPECT_EQ(gpus.usable.size(), find_gpus().usable.size());
  EXPECT_TRUE(!gpus.usable.empty() || !gpus.problem.empty());
}

TEST(CudaModule, IsNotNeededToStart) {
  const TemporaryFolder prefix;
  const Path module = module_path("cpu_" + chosen_instruction_set());
  std::filesystem::create_directories(prefix / "bin");
  std::filesystem::create_directories(prefix / "lib/troupe");
  std::filesystem::copy(module, prefix / "lib/troupe");
  std::filesystem::copy(built("bin/troupe"), prefix / "bin");
  std::filesystem::copy(built("lib/libtroupe.so." TROUPE_VERSION), prefix / "lib");
  std::filesystem::copy(built("lib/libtroupe_policy.so.1"), prefix / "lib");
  ASSERT_EQ(std::system((prefix / "bin/troupe list devices > " + prefix / "out").c_str()), 0);
  EXPECT_THAT(read_file(prefix / "out"), HasSubstr("the CUDA back end was not built"));
}

}  // namespace
}  // namespace troupe::test
