#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device.h"
#include "host_tensor.h"
#include "layout.h"
#include "named_tensors.h"
#include "plan.h"
#include "snapshot.h"

namespace troupe {

/// The values of a layout's variables, gradients and slots on one device. The learner's store holds
/// the global variables, and each agent actor's holds its local network.
class VariableStore {
 public:
  /// Both must outlive the store, and the layout must be complete. The weights start at zero.
  VariableStore(Device& device, const Layout& layout) : device_(&device), layout_(&layout) {}
  VariableStore(const VariableStore&) = delete;
  VariableStore& operator=(const VariableStore&) = delete;

  Device& device() const { return *device_; }
  /// Binds a graph to this store.
  Plan compile(const Lowered& lowered, RecordedBy recorder = RecordedBy::plan);

  void initialize(const Random& random);
  /// Reinitialises one variable and its slots.
  void initialize_again(const Variable& variable, Random random);
  /// Sets the target weights, if there are any, to the weights.
  void reset_targets();
  /// As `write`, but `values` must stay as they are until the device is done.
  void start_write(const std::string& buffer, std::span<const float> values, std::size_t offset);
  /// These copy a whole flat buffer, or a part from `offset`, and return once the copy is done.
  void write(const std::string& buffer, std::span<const float> values, std::size_t offset = 0);
  void read(const std::string& buffer, std::span<float> values, std::size_t offset = 0);

  const Layout& layout() const { return *layout_; }
  /// Grows with each `write`.
  std::int64_t revision() const { return revision_; }

  /// The weights as they are now, and the target weights if asked for and there are any. Work that
  /// follows need not wait for their download.
  std::shared_ptr<Snapshot> snapshot(std::int64_t version, std::int64_t steps, bool with_targets);
  void load(const Snapshot& snapshot);

  /// Every variable and slot, by name.
  NamedTensors export_tensors();
  /// These throw `Error` for a tensor that is missing or has another shape.
  void import_variables(const NamedTensors& tensors);
  void import_slots(const NamedTensors& tensors);

  /// `back_up` keeps a copy of the weights and slots on the device, and `roll_back` restores it.
  void back_up();
  void roll_back();

 private:
  /// A flat buffer is allocated when it is first used: acting needs the weights alone.
  std::byte* buffer(const std::string& name);
  void import_tensor(const NamedTensors& tensors, const std::string& name,
                     const std::string& buffer, const Variable& variable);

  Device* device_;
  const Layout* layout_;
  std::map<std::string, DeviceMemory> buffers_;
  std::map<std::string, DeviceMemory> backups_;
  SnapshotPool snapshots_;
  std::int64_t revision_ = 0;
};

}  // namespace troupe
