// How the command chooses a device, and what it says of one that is missing or wrong.
#include <cstdlib>

#include "emulated_test.h"
#include "placement.h"

namespace troupe::test {
namespace {

using testing::HasSubstr;

class DeviceChoice : public EmulatedTest {
 protected:
  ~DeviceChoice() override {
    for (const auto& [name, value] : saved_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  /// For the commands that this test starts.
  void set_variable(const std::string& name, const std::string& value) {
    const char* before = std::getenv(name.c_str());
    saved_.try_emplace(name, before == nullptr ? std::nullopt : std::optional<std::string>(before));
    setenv(name.c_str(), value.c_str(), 1);
  }

  /// With updates just large enough for a GPU.
  Finished train_wide(const std::string& device) {
    return train("CartPole-v1", "a3c",
                 {"device=" + device, "network.hidden=[176, 176]", "stop.steps=128"});
  }

  void expect_unusable(const std::string& cause) {
    EXPECT_THAT(train_wide("cuda"), Exits(2, cause));
    EXPECT_FALSE(has(""));
    EXPECT_THAT(train("CartPole-v1", "a3c", {"actors.device=cuda"}),
                Exits(2, "add --set actors.device=cpu"));
    EXPECT_THAT(train_wide("auto"), Exits(0, "device auto chose cpu: " + cause));
    EXPECT_THAT(troupe_command({"list", "devices"}).out, HasSubstr(cause));
  }

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(DeviceChoice, AutoTakesTheGpuOnlyForLargeUpdates) {
  EXPECT_THAT(train_wide("auto"), Exits(0, "device auto chose cuda:0"));
  EXPECT_EQ(summary()["device"], "cuda:0");
  EXPECT_THAT(train("CartPole-v1", "a3c", {"stop.steps=128"}),
              Exits(0, "too small to gain from a GPU"));
  EXPECT_EQ(summary()["device"], "cpu");
}

TEST_F(DeviceChoice, ACudnnOfAnotherVersionOrForAnotherCudaIsNamed) {
  set_variable("EMULATED_CUDNN_CUDA", "12080");
  expect_unusable("this cuDNN is for CUDA 12");
  set_variable("EMULATED_CUDNN", "100100");
  expect_unusable("cuDNN has the version 100100");
}

TEST_F(DeviceChoice, OnAMismatchAutoFallsBackAndCudaStops) {
  set_variable("EMULATED_FAULT",
               std::to_string(static_cast<int>(emulator::Fault::swapped_transpose)));
  EXPECT_THAT(train_wide("auto"), Exits(0, "warning: cuda:0 disagrees with the CPU"));
  EXPECT_EQ(summary()["device"], "cpu");
  EXPECT_THAT(train_wide("cuda"), Exits(1, "cuda:0 disagrees with the CPU"));
  EXPECT_FALSE(has(""));
}

// 2^18 rows of 4,096 floats are 4 GiB, and the emulated GPU has 2.
TEST_F(DeviceChoice, AutoFallsBackIfTheWholeBatchDoesNotFit) {
  Rig rig;
  rig.configure("CartPole-v1", "ppo",
                {"network.hidden=[4096]", "agent.rollout_steps=1", "actors.envs_each=131072"});
  std::string told;
  EXPECT_EQ(place_learner(*rig.experiment, [&](const std::string& line) { told += line; }), "cpu");
  EXPECT_THAT(told, HasSubstr("cuda:0 is out of memory"));
}

TEST_F(DeviceChoice, AutoFallsBackForAnOpWithOnlyACpuKernel) {
  Rig rig;
  rig.catalog.add_op({.name = "same",
                      .signature = "(x: T) -> T",
                      .shape_rule = [](const Call& call) { return call.inputs[0]; },
                      .gradient = [](const Backward& backward, int) { return backward.gradient; }});
  rig.catalog.add_kernel({"same", "cpu", "(f32) -> f32", [](const Call& call) {
                            return Kernel{[size = call.output.size()](const Operands& operands) {
                              std::copy_n(operands.in<float>(0), size, operands.out<float>());
                            }};
                          }});
  rig.configure("CartPole-v1", "a3c",
                {"network.type=layers", R"(network.layers=[{"type": "dense", "units": 176},
                 {"type": "dense", "units": 176}, {"type": "op", "op": "same"}])"});
  std::string told;
  EXPECT_EQ(place_learner(*rig.experiment, [&](const std::string& line) { told += line; }), "cpu");
  EXPECT_THAT(told, HasSubstr("op same has no cuda kernel"));
}

TEST_F(DeviceChoice, SaysWhenThereIsNoDevice) {
  set_variable("CUDA_VISIBLE_DEVICES", "");
  expect_unusable("the driver shows no CUDA device");
}

// An empty file hides the library of its name.
TEST_F(DeviceChoice, SaysWhichLibraryIsMissing) {
  set_variable("LD_LIBRARY_PATH", (folder_ / ".") + ":" + std::getenv("LD_LIBRARY_PATH"));
  write_file(folder_ / "libcudnn.so.9", "");
  expect_unusable("there is no cuDNN");
  write_file(folder_ / "libcuda.so.1", "");
  expect_unusable("there is no NVIDIA driver");
}

}  // namespace
}  // namespace troupe::test
