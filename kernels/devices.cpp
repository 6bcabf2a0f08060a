#include "devices.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "cpu/cpu_device.h"
#include "cpu/instruction_set.h"
#include "cuda/module.h"
#include "modules.h"
#include "text.h"

namespace troupe {
namespace {

constexpr std::string_view kCudaPrefix = "cuda:";

struct CudaBackEnd {
  const CudaModule* module = nullptr;
  Gpus gpus;
};

CudaBackEnd load_cuda() {
  const auto unusable = [](const std::string& problem) {
    return CudaBackEnd{nullptr, {{}, problem}};
  };
  if (!std::filesystem::exists(module_path("cuda"))) {
    return unusable(
        "the CUDA back end was not built or installed; add the package troupe-cuda, or build "
        "Troupe with nvcc and cuDNN");
  }
  // Asked first, because the libraries that the module needs are large and slow to load.
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    return unusable(fmt::format("there is no NVIDIA driver for CUDA ({})", dlerror()));
  }
  try {
    const CudaModule* module = load_module<const CudaModule*()>("cuda", "troupe_cuda_module")();
    return {module, module->find_gpus()};
  } catch (const Error& error) {
    const std::string cause = error.what();
    for (const auto& [file, library] : {std::pair("libcudnn", "cuDNN"), {"libcublas", "cuBLAS"}}) {
      if (cause.find(file) == std::string::npos) continue;
      return unusable(
          fmt::format("there is no {} for CUDA; install it, as pip does for troupe-rl[cuda], or "
                      "add its folder to LD_LIBRARY_PATH ({})",
                      library, cause));
    }
    return unusable(cause);
  }
}

const CudaBackEnd& cuda_back_end() {
  static const CudaBackEnd back_end = load_cuda();
  return back_end;
}

}  // namespace

const Gpus& find_gpus() { return cuda_back_end().gpus; }

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = find_gpus().usable;
  devices.insert(devices.begin(),
                 {"cpu", fmt::format("{} kernels (usable here: {})", chosen_instruction_set(),
                                     join(usable_instruction_sets()))});
  if (!find_gpus().problem.empty()) {
    devices.push_back({"cuda", "not usable: " + find_gpus().problem});
  }
  return devices;
}

std::optional<std::string> device_name(std::string_view request) {
  if (same_name(request, "auto")) return "auto";
  if (same_name(request, "cpu")) return "cpu";
  if (same_name(request, "cuda")) return "cuda:0";
  if (same_name(request.substr(0, kCudaPrefix.size()), kCudaPrefix)) {
    std::uint16_t number = 0;
    const char* end = request.data() + request.size();
    const auto parsed = std::from_chars(request.data() + kCudaPrefix.size(), end, number);
    if (parsed.ec == std::errc() && parsed.ptr == end) return fmt::format("cuda:{}", number);
  }
  return std::nullopt;
}

void require_device(const std::string& name) {
  if (name == "cpu") return;
  const Gpus& gpus = find_gpus();
  if (std::ranges::count(gpus.usable, name, &DeviceInfo::name) > 0) return;
  std::vector<std::string> names;
  names.reserve(gpus.usable.size());
  for (const DeviceInfo& gpu : gpus.usable) names.push_back(gpu.name);
  std::vector<std::string> causes;
  if (!names.empty()) causes.push_back("CUDA offers only " + join(names));
  if (!gpus.problem.empty()) causes.push_back(gpus.problem);
  throw ConfigError(fmt::format("{} cannot be used: {}", name, join(causes, "; ")));
}

std::unique_ptr<Device> open_device(const std::string& name, const DeviceSettings& settings) {
  require_device(name);
  if (name == "cpu") return std::make_unique<CpuDevice>();
  return cuda_back_end().module->open(std::stoi(name.substr(kCudaPrefix.size())), settings);
}

}  // namespace troupe
