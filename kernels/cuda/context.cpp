#include "cuda/context.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace troupe::cuda {

std::unique_lock<std::recursive_mutex> exclude_captures() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

std::string in_units(std::size_t bytes) {
  const bool large = bytes >= 1 << 30;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f %s",
                static_cast<double>(bytes) / (large ? 1 << 30 : 1 << 20), large ? "GiB" : "MiB");
  return text.data();
}

Context::Context(int ordinal, DeviceSettings settings)
    : ordinal_(ordinal),
      settings_(std::move(settings)),
      stream_(new_stream()),
      upload_stream_(new_stream()),
      download_stream_(new_stream()),
      transfers_(stream_.get()) {
  check(cudaGetDeviceProperties(&card_, ordinal), "describe the device");
  if (settings_.precision == Precision::bf16 && card_.major < 8)
    throw DeviceError(std::string(card_.name) + " has no bf16; set cuda.bf16=false");
}

Context::~Context() {
  const auto lock = exclude_captures();
  cudaSetDevice(ordinal_);
  cudaStreamSynchronize(stream());
  cudnn_.reset();
  cublas_.reset();
  transfers_ = Transfers(nullptr);
}

Context::Stream Context::new_stream() const {
  make_current();
  return create<Stream>("create a stream", cudaStreamCreateWithFlags, cudaStreamNonBlocking);
}

cublasHandle_t Context::cublas() {
  if (cublas_) return cublas_.get();
  make_current();
  cublas_ = create<decltype(cublas_)>("start", cublasCreate);
  check(cublasSetStream(cublas_.get(), stream()), "take a stream");
  return cublas_.get();
}

cudnnHandle_t Context::cudnn() {
  if (cudnn_) return cudnn_.get();
  make_current();
  cudnn_ = create<decltype(cudnn_)>("start", cudnnCreate);
  check(cudnnSetStream(cudnn_.get(), stream()), "take a stream");
  return cudnn_.get();
}

DeviceMemory Context::allocate(std::size_t bytes) const {
  make_current();
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, std::max<std::size_t>(bytes, 1));
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure its memory");
    throw DeviceError("cuda:" + std::to_string(ordinal_) + " is out of memory: " + in_units(bytes) +
                      " more is needed, but only " + in_units(free) + " is free, out of " +
                      in_units(total) + "; " + settings_.memory_advice);
  }
  check(status, "allocate memory");
  return {static_cast<std::byte*>(memory), [ordinal = ordinal_](std::byte* owned) {
            const auto lock = exclude_captures();
            cudaSetDevice(ordinal);
            cudaFree(owned);
          }};
}

}  // namespace troupe::cuda
