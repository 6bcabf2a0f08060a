#include "cpu/cpu_device.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cpu/float_mode.h"
#include "troupe/error.h"

namespace troupe {

DeviceMemory CpuDevice::allocate(std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : kAlignment;
  const std::size_t size = align_up(std::max<std::size_t>(bytes, 1));
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, size) != 0) {
    throw DeviceError(fmt::format("out of memory allocating {} bytes", bytes));
  }
  if (alignment == kHugePage) madvise(memory, size, MADV_HUGEPAGE);  // only a wish
  std::memset(memory, 0, size);
  return {static_cast<std::byte*>(memory), [](std::byte* owned) { std::free(owned); }};
}

void CpuDevice::join(std::shared_ptr<LearnerGroup> group) {
  Collectives* const others = &group->collectives();
  const auto bind_sum = [others](const Call& call) {
    return Kernel{[others, count = call.output.size()](const Operands& operands) {
      others->sum(operands.in<float>(0), operands.out<float>(), count);
    }};
  };
  const auto bind_gather = [others](const Call& call) {
    return Kernel{[others, bytes = call.inputs[0].bytes()](const Operands& operands) {
      others->gather(operands.inputs[0], operands.output, bytes);
    }};
  };
  collective_kernels_ = {{"sum_over_learners", "cpu", "(f32) -> f32", bind_sum},
                         {"gather_over_learners", "cpu", "(A) -> A", bind_gather}};
  Device::join(std::move(group));
}

std::function<void()> CpuDevice::record(std::vector<Launch> launches) {
  return [this, launches = std::move(launches)] {
    const FloatMode mode(FloatMode::flushing());  // users' code runs outside it
    for (const Launch& launch : launches) {
      if (CpuDevice::is_abandoned()) return;
      launch.kernel.run({launch.inputs.data(), launch.output, launch.scratch});
    }
  };
}

}  // namespace troupe
