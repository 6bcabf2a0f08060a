#include "plan.h"

#include <algorithm>

#include "host_tensor.h"

namespace troupe {

Plan::Plan(const Lowered& lowered, Device& device, const Buffers& buffers)
    : arena_(device.allocate(lowered.arena_bytes)) {
  const auto address = [&](const Place& place) {
    return (place.buffer.empty() ? arena_.get() : buffers(place.buffer)) + place.offset;
  };
  const auto port = [&](const Value& value) {
    return Port{address(value.place), value.type.bytes()};
  };
  for (const auto& [name, value] : lowered.inputs) inputs_[name] = port(value);
  for (const Value& value : lowered.outputs) outputs_.push_back(port(value));

  std::size_t scratch_bytes = 0;
  const auto bind = [&](const std::vector<Instruction>& instructions) {
    std::vector<Launch> launches;
    for (const Instruction& instruction : instructions) {
      Launch& launch = launches.emplace_back();
      launch.kernel = instruction.op->bind(device.kind(), instruction.call);
      for (const Place& input : instruction.inputs) launch.inputs.push_back(address(input));
      launch.output = address(instruction.output);
      scratch_bytes = std::max(scratch_bytes, launch.kernel.scratch_bytes);
    }
    return launches;
  };
  const auto record = [&](std::vector<Launch>& launches) {
    for (Launch& launch : launches) launch.scratch = scratch_.get();
    return device.record(std::move(launches));
  };
  std::vector<Launch> setup = bind(lowered.setup);
  std::vector<std::vector<Launch>> phases(lowered.phases.size());
  std::ranges::transform(lowered.phases, phases.begin(), bind);
  scratch_ = device.allocate(scratch_bytes);
  for (std::vector<Launch>& launches : phases) phases_.push_back(record(launches));

  for (auto [value, elements] : lowered.constants) {
    elements.resize(value.type.size(), elements.front());
    const HostTensor tensor = HostTensor::from_values(value.type, elements);
    device.upload(address(value.place), tensor.bytes.data(), tensor.bytes.size());
    device.synchronize();
  }
  const std::function<void()> fold_constants = record(setup);
  fold_constants();
  device.synchronize();
}

Port Plan::input(std::string_view name) const {
  const auto found = inputs_.find(name);
  return found == inputs_.end() ? Port{} : found->second;
}

}  // namespace troupe
