#pragma once

#include "device.h"

namespace troupe {

/// Runs everything at once on the calling thread, with the help of its team.
class CpuDevice : public Device {
 public:
  std::string kind() const override { return "cpu"; }
  std::span<const KernelDef> own_kernels() const override { return collective_kernels_; }
  void join(std::shared_ptr<LearnerGroup> group) override;
  DeviceMemory allocate(std::size_t bytes) override;
  void transfer(const Transfer& transfer) override { copy_on_host(transfer); }
  std::function<void()> record(std::vector<Launch> launches) override;
  void synchronize() override {}
  void abandon_work_on(const std::atomic<bool>* flag) override { abandon_ = flag; }
  bool is_abandoned() const override {
    return abandon_ != nullptr && abandon_->load(std::memory_order_relaxed);
  }

 private:
  const std::atomic<bool>* abandon_ = nullptr;
  std::vector<KernelDef> collective_kernels_;
};

}  // namespace troupe
