#include "variable_store.h"

#include "troupe/error.h"

namespace troupe {

std::byte* VariableStore::buffer(const std::string& name) {
  if (const auto found = buffers_.find(name); found != buffers_.end()) return found->second.get();
  std::byte* memory = (buffers_[name] = device_->allocate(layout_->size() * sizeof(float))).get();
  for (const Slot& slot : layout_->slots()) {
    if (slot.kind != name || slot.initial == 0) continue;
    const Variable& variable = layout_->at(slot.variable);
    const std::vector<float> values(variable.type().size(), slot.initial);
    device_->upload(memory + variable.offset * sizeof(float), values.data(),
                    variable.type().bytes());
    device_->synchronize();
  }
  return memory;
}

Plan VariableStore::compile(const Lowered& lowered, RecordedBy recorder) {
  return {lowered, *device_, [this](const std::string& name) { return buffer(name); }, recorder};
}

void VariableStore::initialize(const Random& random) {
  std::vector<float> weights(layout_->size());
  std::uint64_t index = 0;
  for (const Variable& variable : layout_->variables()) {
    Random own = random.fork(index++);
    variable.initializer(std::span(weights).subspan(variable.offset, variable.type().size()),
                         variable.shape, own);
  }
  write(Layout::kWeights, weights);
  reset_targets();
}

void VariableStore::initialize_again(const Variable& variable, Random random) {
  std::vector<float> weights(variable.type().size());
  variable.initializer(weights, variable.shape, random);
  write(Layout::kWeights, weights, variable.offset);
  for (const Slot& slot : layout_->slots()) {
    if (slot.variable != variable.name) continue;
    write(slot.kind,
          slot.kind == Layout::kTarget ? weights : std::vector(weights.size(), slot.initial),
          variable.offset);
  }
}

void VariableStore::reset_targets() {
  if (layout_->variables_with(Layout::kTarget).empty()) return;
  device_->copy(buffer(Layout::kTarget), buffer(Layout::kWeights), layout_->size() * sizeof(float));
}

void VariableStore::start_write(const std::string& name, std::span<const float> values,
                                std::size_t offset) {
  if (offset + values.size() > layout_->size()) throw Error("a write passes the end of " + name);
  ++revision_;
  device_->upload(buffer(name) + offset * sizeof(float), values.data(), values.size_bytes());
}

void VariableStore::write(const std::string& name, std::span<const float> values,
                          std::size_t offset) {
  start_write(name, values, offset);
  device_->synchronize();
}

void VariableStore::read(const std::string& name, std::span<float> values, std::size_t offset) {
  if (offset + values.size() > layout_->size()) throw Error("a read passes the end of " + name);
  device_->download(values.data(), buffer(name) + offset * sizeof(float), values.size_bytes());
  device_->synchronize();
}

std::shared_ptr<Snapshot> VariableStore::snapshot(std::int64_t version, std::int64_t steps,
                                                  bool with_targets) {
  const auto take = [&](const char* name) {
    std::shared_ptr<Snapshot> taken = snapshots_.take(*device_, buffer(name), layout_->size());
    taken->version = version;
    taken->steps = steps;
    return taken;
  };
  std::shared_ptr<Snapshot> snapshot = take(Layout::kWeights);
  if (with_targets && buffers_.contains(Layout::kTarget)) snapshot->targets = take(Layout::kTarget);
  return snapshot;
}

void VariableStore::load(const Snapshot& snapshot) {
  write(Layout::kWeights, snapshot.weights());
  if (snapshot.targets) write(Layout::kTarget, snapshot.targets->weights());
}

NamedTensors VariableStore::export_tensors() {
  NamedTensors tensors;
  const auto add = [&](const std::string& name, const std::string& from, const Variable& variable) {
    HostTensor& tensor = tensors[name] = HostTensor(variable.type());
    read(from, tensor.as<float>(), variable.offset);
  };
  for (const Variable& variable : layout_->variables()) {
    add(variable.name, Layout::kWeights, variable);
  }
  for (const Slot& slot : layout_->slots()) add(slot.name, slot.kind, layout_->at(slot.variable));
  return tensors;
}

void VariableStore::import_tensor(const NamedTensors& tensors, const std::string& name,
                                  const std::string& to, const Variable& variable) {
  write(to, require_tensor(tensors, name, variable.type()).as<float>(), variable.offset);
}

void VariableStore::import_variables(const NamedTensors& tensors) {
  for (const Variable& variable : layout_->variables()) {
    import_tensor(tensors, variable.name, Layout::kWeights, variable);
  }
}

void VariableStore::import_slots(const NamedTensors& tensors) {
  for (const Slot& slot : layout_->slots())
    import_tensor(tensors, slot.name, slot.kind, layout_->at(slot.variable));
}

void VariableStore::back_up() {
  const std::size_t bytes = layout_->size() * sizeof(float);
  for (const auto& [name, memory] : buffers_) {
    if (name == Layout::kGradients) continue;
    DeviceMemory& backup = backups_[name];
    if (!backup) backup = device_->allocate(bytes);
    device_->copy(backup.get(), memory.get(), bytes);
  }
}

void VariableStore::roll_back() {
  for (const auto& [name, backup] : backups_) {
    device_->copy(buffer(name), backup.get(), layout_->size() * sizeof(float));
  }
}

}  // namespace troupe
