#include "cuda/module.h"

#include <cudnn.h>

#include <string>

#include "cuda/cuda_device.h"

namespace troupe::cuda {
namespace {

constexpr int kOldestCapability = 75;

Gpus search() {
  int count = 0;  // left unwritten on a failure
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    return {{},
            "there is no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) +
                "; the installed one is too old or does not work"};
  }
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    return {{}, "the driver shows no CUDA device; see nvidia-smi and CUDA_VISIBLE_DEVICES"};
  }
  check(status, "count the devices");

  // The deprecated calls that we use may be gone from a later major version.
  if (const std::size_t version = cudnnGetVersion(); version / 10000 != CUDNN_MAJOR) {
    return {{},
            "cuDNN has the version " + std::to_string(version) + ", and Troupe was built for " +
                std::to_string(CUDNN_MAJOR) + ".x"};
  }
  if (const std::size_t runtime = cudnnGetCudartVersion();
      runtime / 1000 != CUDART_VERSION / 1000) {
    return {{},
            "this cuDNN is for CUDA " + std::to_string(runtime / 1000) +
                "; install the one for CUDA " + std::to_string(CUDART_VERSION / 1000)};
  }

  Gpus gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, ordinal), "describe a device");
    const std::string name = "cuda:" + std::to_string(ordinal);
    const int capability = 10 * card.major + card.minor;
    const std::string description = std::string(card.name) + ", " + in_units(card.totalGlobalMem) +
                                    ", sm_" + std::to_string(capability);
    if (capability >= kOldestCapability) {
      gpus.usable.push_back({name, description});
    } else {
      gpus.problem += (gpus.problem.empty() ? "" : "; ") + name + " (" + description +
                      ") is older than sm_" + std::to_string(kOldestCapability);
    }
  }
  return gpus;
}

}  // namespace
}  // namespace troupe::cuda

/// The module's only exported symbol.
extern "C" [[gnu::visibility("default")]] const troupe::CudaModule* troupe_cuda_module() {
  static constexpr troupe::CudaModule kModule{troupe::cuda::search, troupe::cuda::open_gpu};
  return &kModule;
}
