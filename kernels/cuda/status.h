// Every status of the runtime, cuBLAS and cuDNN goes through `check`.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <memory>
#include <type_traits>

namespace troupe::cuda {

/// Each throws `DeviceError` for a failure. `doing` completes "CUDA failed to ...".
void check(cudaError_t status, const char* doing);
void check(cublasStatus_t status, const char* doing);
void check(cudnnStatus_t status, const char* doing);

/// A release fails only after an error that was already reported, so its status is dropped.
template <auto kRelease>
struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    kRelease(handle);
  }
};

template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<kRelease>>;

/// Calls `make(&handle, arguments...)`.
template <class Owner, class Make, class... Arguments>
Owner create(const char* doing, Make make, Arguments... arguments) {
  typename Owner::pointer handle = nullptr;
  check(make(&handle, arguments...), doing);
  return Owner(handle);
}

}  // namespace troupe::cuda
