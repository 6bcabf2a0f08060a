#pragma once

#include <mutex>
#include <string>

#include "cuda/communicator.h"
#include "cuda/status.h"
#include "cuda/transfers.h"
#include "device.h"

namespace troupe::cuda {

/// Held while a graph is captured, and by calls that wait for the whole GPU, which would spoil a
/// capture on another thread.
std::unique_lock<std::recursive_mutex> exclude_captures();

/// Formats a size, as in "1.5 GiB".
std::string in_units(std::size_t bytes);

/// The streams and library handles behind one `Device`.
class Context {
 public:
  Context(int ordinal, DeviceSettings settings);
  ~Context();

  /// Actors move between threads, so every entry into the back end calls this first.
  void make_current() const { check(cudaSetDevice(ordinal_), "select the device"); }
  int ordinal() const { return ordinal_; }
  const DeviceSettings& settings() const { return settings_; }
  const cudaDeviceProp& card() const { return card_; }

  cudaStream_t stream() const { return stream_.get(); }
  cudaStream_t upload_stream() const { return upload_stream_.get(); }
  cudaStream_t download_stream() const { return download_stream_.get(); }
  /// Flush these before giving any work straight to `stream`.
  Transfers& transfers() { return transfers_; }

  /// Made on first use, which must not be during a capture. Both work in `stream`.
  cublasHandle_t cublas();
  cudnnHandle_t cudnn();

  /// Not zeroed. It may be freed on any thread.
  DeviceMemory allocate(std::size_t bytes) const;

  std::unique_ptr<Communicator> communicator;  ///< Null for a learner that is alone.

 private:
  using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
  Stream new_stream() const;

  int ordinal_;
  DeviceSettings settings_;
  cudaDeviceProp card_{};
  Stream stream_, upload_stream_, download_stream_;
  Transfers transfers_;
  Owned<cublasHandle_t, cublasDestroy> cublas_;
  Owned<cudnnHandle_t, cudnnDestroy> cudnn_;
};

}  // namespace troupe::cuda
