#include "cuda/status.h"

#include <string>

#include "device.h"

namespace troupe::cuda {
namespace {

[[noreturn]] void fail(const std::string& library, const char* doing, const char* reason) {
  cudaGetLastError();  // or the next library call would report it again
  throw DeviceError(library + " failed to " + doing + ": " + reason);
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) fail("CUDA", doing, cudaGetErrorString(status));
}

void check(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS) fail("cuBLAS", doing, cublasGetStatusString(status));
}

void check(cudnnStatus_t status, const char* doing) {
  if (status != CUDNN_STATUS_SUCCESS) fail("cuDNN", doing, cudnnGetErrorString(status));
}

}  // namespace troupe::cuda
