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
    return host.size() < kSmallUpload ? nullptr : make_mirror(context_, host);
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

  void submit() override { transfers().flush(); }
  void synchronize() override { transfers().finish(); }

  bool is_idle() override {
    transfers().flush();
    const cudaError_t status = cudaStreamQuery(context_->stream());
    if (status != cudaErrorNotReady) check(status, "finish its work");
    return status == cudaSuccess;
  }

  void join(std::shared_ptr<LearnerGroup> group) override {
    context_->make_current();
    context_->communicator =
        std::make_unique<Communicator>(group->collectives(), context_->stream());
    // NCCL connects at its first calls, which is better done outside a capture.
    const DeviceMemory memory = allocate((1 + group->size()) * sizeof(float));
    auto* values = reinterpret_cast<float*>(memory.get());
    context_->communicator->sum(values, values + 1, 1);
    context_->communicator->gather(values, values + 1, sizeof(float));
    synchronize();
    Device::join(std::move(group));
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
