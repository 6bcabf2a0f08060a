#include "cuda/cuda_device.h"

#include "cuda/capture.h"
#include "cuda/kernel_table.h"
#include "cuda/mirror.h"

namespace troupe::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, const DeviceSettings& settings)
      : context_(std::make_shared<Context>(ordinal, settings)), kernels_(all_kernels(*context_)) {}

  std::string kind() const override { return "cuda"; }
  std::span<const KernelDef> own_kernels() const override { return kernels_; }
  bool overlaps_kernels() const override { return true; }

  DeviceMemory allocate(std::size_t bytes) override {
    DeviceMemory memory = context_->allocate(bytes);
    check(cudaMemsetAsync(memory.get(), 0, bytes, context_->stream()), "zero memory");
    return memory;
  }

  std::unique_ptr<Mirror> mirror(std::span<std::byte> host) override {
    constexpr std::size_t kSmallestWorthIt = 64 << 10;
    return host.size() < kSmallestWorthIt ? nullptr : make_mirror(context_, host);
  }

  void transfer(const Transfer& transfer) override { transfers().add(transfer); }

  std::function<void()> record(std::vector<Launch> launches) override {
    if (launches.empty()) return [] {};
    transfers().flush();
    // The launches own descriptors that a library's nodes may point to.
    return [this, graph = capture(context_->stream(), launches), launches] {
      transfers().flush();
      check(cudaGraphLaunch(graph.get(), context_->stream()), "launch a graph");
    };
  }

  void synchronize() override { transfers().finish(); }

  bool is_idle() override {
    transfers().flush();
    const cudaError_t status = cudaStreamQuery(context_->stream());
    if (status != cudaErrorNotReady) check(status, "finish its work");
    return status == cudaSuccess;
  }

 private:
  Transfers& transfers() {
    context_->make_current();
    return context_->transfers();
  }

  std::shared_ptr<Context> context_;
  std::vector<KernelDef> kernels_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int ordinal, const DeviceSettings& settings) {
  return std::make_unique<CudaDevice>(ordinal, settings);
}

}  // namespace troupe::cuda
