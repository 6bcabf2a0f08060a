#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "device.h"
#include "lowering.h"

namespace troupe {

/// Where an input or output of a plan lies on the device.
struct Port {
  /// False for an input that the plan does not use.
  explicit operator bool() const { return address != nullptr; }

  std::byte* address = nullptr;
  std::size_t bytes = 0;
};

inline Packing packing_for(const Device& device) {
  return device.overlaps_kernels() ? Packing::apart : Packing::tight;
}

/// A plan that its caller records does not run itself, but becomes part of a larger program.
enum class RecordedBy : std::uint8_t { plan, caller };

/// A copy within a device, as a part of a program.
Launch launch_of_copy(const OpRegistry& ops, const Device& device, void* to, void* from,
                      std::size_t bytes);

/// A graph bound to one device: kernels chosen, every address fixed. Running it allocates nothing
/// and looks nothing up.
class Plan {
 public:
  /// Gives the device address of a flat buffer, which must outlive the plan.
  using Buffers = std::function<std::byte*(const std::string& name)>;

  Plan(const Lowered& lowered, Device& device, const Buffers& buffers,
       RecordedBy recorder = RecordedBy::plan);

  Port input(std::string_view name) const;
  Port output(std::size_t index) const { return outputs_.at(index); }

  void run() const {
    for (const auto& phase : phases_) phase();
  }
  void run(std::size_t phase) const { phases_[phase](); }
  /// Those of all phases, if the caller records them.
  const std::vector<Launch>& launches() const { return launches_; }
  /// Runs `Lowered::setup`. The constructor does this once.
  void set_up() const { setup_(); }

 private:
  DeviceMemory arena_;
  DeviceMemory scratch_;
  std::vector<std::function<void()>> phases_;
  std::function<void()> setup_;
  std::vector<Launch> launches_;
  std::map<std::string, Port, std::less<>> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace troupe
