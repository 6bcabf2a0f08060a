// Running the same work on a GPU and on the CPU.
#pragma once

#include "devices.h"
#include "support/op_cases.h"
#include "support/rig.h"

namespace troupe::test {

inline constexpr const char* kGpu = "cuda:0";

/// A case as a program on a device, with an allocation of exactly the right size for each tensor.
class DeviceCase {
 public:
  DeviceCase(Device& device, const OpCase& op_case, int repeats = 1);

  void run() const { program_(); }
  /// The output, followed by the inputs, which an op may have changed.
  Values results();

 private:
  void* place(HostTensor tensor);

  Device* device_;
  std::vector<HostTensor> tensors_;
  std::vector<DeviceMemory> memory_;
  std::function<void()> program_;
};

/// `worst_error` of the device against the CPU, in f64 where the op has that.
double error_against_cpu(Device& device, const OpCase& op_case);

/// The checkpoint after some rounds of the rig's experiment.
NamedTensors trained_on(Rig& rig, const std::string& device, int rounds);

/// `worst_error` over all variables and slots.
double error_between(const NamedTensors& actual, const NamedTensors& expected);

}  // namespace troupe::test
