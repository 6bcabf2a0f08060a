#include "device.h"

#include <fmt/core.h>

#include "cpu/cpu_device.h"
#include "cpu/instruction_set.h"
#include "spelling.h"
#include "troupe/error.h"

namespace troupe {

std::vector<DeviceInfo> list_devices() {
  return {{"cpu", fmt::format("{} kernels (usable here: {})", chosen_instruction_set(),
                              join(usable_instruction_sets()))}};
}

std::string choose_device(std::string_view request) {
  if (same_name(request, "auto") || same_name(request, "cpu")) return "cpu";
  if (same_name(request.substr(0, request.find(':')), "cuda")) {
    throw ConfigError("this build of Troupe has no CUDA back end; use \"cpu\" or \"auto\"");
  }
  throw ConfigError(fmt::format("there is no device \"{}\"{}", request,
                                suggest(request, {"auto", "cpu", "cuda"})));
}

std::unique_ptr<Device> open_device(std::string_view name) {
  if (name != "cpu") throw Error(fmt::format("there is no device \"{}\"", name));
  return std::make_unique<CpuDevice>();
}

}  // namespace troupe
