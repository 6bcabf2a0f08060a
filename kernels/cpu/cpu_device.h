#pragma once

#include "device.h"

namespace troupe {

/// Runs everything at once on the calling thread.
class CpuDevice : public Device {
 public:
  std::string kind() const override { return "cpu"; }
  DeviceMemory allocate(std::size_t bytes) override;
  void upload(void* to, const void* host, std::size_t bytes) override;
  void download(void* host, const void* from, std::size_t bytes) override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  std::function<void()> record(std::vector<Launch> launches) override;
  void synchronize() override {}
  void abandon_work_on(const std::atomic<bool>* flag) override { abandon_ = flag; }

 private:
  const std::atomic<bool>* abandon_ = nullptr;
};

}  // namespace troupe
