#include "plan.h"

#include <algorithm>

#include "fork_kernel.h"
#include "host_tensor.h"
#include "region_kernel.h"

namespace troupe {
namespace {

Launch launch_of(const Instruction& instruction, const Device& device, const Addresses& address) {
  const Call& call = instruction.call;
  Launch launch{.kernel = instruction.op->bind(device, call),
                .output = address(instruction.output)};
  const auto& declared = instruction.op->signature.inputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    launch.inputs.push_back(address(instruction.inputs[i]));
    (i < declared.size() && declared[i].in_place ? launch.writes : launch.reads)
        .push_back(AddressRange::of(launch.inputs[i], call.inputs[i].bytes()));
  }
  if (call.output.bytes() > 0) {
    launch.writes.push_back(AddressRange::of(launch.output, call.output.bytes()));
  }
  // They all seem to write to one place, which keeps them in order.
  if (instruction.op->is_collective) launch.writes.push_back({1, 2});
  return launch;
}

/// For a region, a fork, or a single instruction.
Launch launch_of_run(std::span<const Instruction> run, const Device& device,
                     const Addresses& address) {
  if (run[0].region) return launch_of_region(run, device, address);
  if (!run[0].fork) return launch_of(run[0], device, address);
  std::array<std::vector<Launch>, 2> lanes;
  for (const Instruction& each : run)
    lanes.at(each.lane).push_back(launch_of(each, device, address));
  return launch_of_fork(std::move(lanes));
}

/// Kernels that may overlap take their scratch memory in turn from a ring with room for several.
DeviceMemory share_out_scratch(std::vector<std::vector<Launch>>& programs, Device& device) {
  constexpr std::size_t kRingBytes = 128 << 20;
  std::size_t largest = 0;
  std::size_t total = 0;
  for (const std::vector<Launch>& launches : programs) {
    for (const Launch& launch : launches) {
      largest = std::max(largest, align_up(launch.kernel.scratch_bytes));
      total += align_up(launch.kernel.scratch_bytes);
    }
  }
  const bool overlaps = device.overlaps_kernels();
  const std::size_t size = overlaps ? std::min(total, largest + kRingBytes) : largest;
  DeviceMemory ring = device.allocate(size);
  std::size_t offset = 0;
  for (std::vector<Launch>& launches : programs) {
    for (Launch& launch : launches) {
      const std::size_t bytes = align_up(launch.kernel.scratch_bytes);
      if (!overlaps || offset + bytes > size) offset = 0;
      launch.scratch = ring.get() + offset;
      if (bytes > 0) launch.writes.push_back(AddressRange::of(launch.scratch, bytes));
      offset += bytes;
    }
  }
  return ring;
}

}  // namespace

Plan::Plan(const Lowered& lowered, Device& device, const Buffers& buffers, RecordedBy recorder)
    : arena_(device.allocate(lowered.arena_bytes)) {
  const auto address = [&](const Place& place) {
    return (place.buffer.empty() ? arena_.get() : buffers(place.buffer)) + place.offset;
  };
  const auto port = [&](const Value& value) {
    return Port{address(value.place), value.type.bytes()};
  };
  for (const auto& [name, value] : lowered.inputs) inputs_[name] = port(value);
  for (const Value& value : lowered.outputs) outputs_.push_back(port(value));

  std::vector<std::vector<Launch>> programs;
  const auto add_program = [&](const std::vector<Instruction>& instructions) {
    std::vector<Launch>& launches = programs.emplace_back();
    for (auto first = instructions.begin(); first != instructions.end();) {
      const auto end = std::find_if(first + 1, instructions.end(), [&](const Instruction& other) {
        return (!first->region && !first->fork) || other.region != first->region ||
               other.fork != first->fork;
      });
      launches.push_back(launch_of_run({std::exchange(first, end), end}, device, address));
    }
  };
  std::ranges::for_each(lowered.phases, add_program);
  add_program(lowered.setup);
  scratch_ = share_out_scratch(programs, device);
  setup_ = device.record(std::move(programs.back()));
  programs.pop_back();
  for (std::vector<Launch>& launches : programs) {
    if (recorder == RecordedBy::caller) {
      std::ranges::move(launches, std::back_inserter(launches_));
    } else {
      phases_.push_back(device.record(std::move(launches)));
    }
  }

  for (auto [value, elements] : lowered.constants) {
    elements.resize(value.type.size(), elements.front());
    const HostTensor tensor = HostTensor::from_values(value.type, elements);
    device.upload(address(value.place), tensor.bytes.data(), tensor.bytes.size());
    device.synchronize();
  }
  set_up();
  device.synchronize();
}

Launch launch_of_copy(const OpRegistry& ops, const Device& device, void* to, void* from,
                      std::size_t bytes) {
  const TensorType type{DType::u8, {static_cast<std::int64_t>(bytes)}};
  return {.kernel = ops.at("copy").bind(device, {{type}, {}, type}),
          .inputs = {from},
          .output = to,
          .reads = {AddressRange::of(from, bytes)},
          .writes = {AddressRange::of(to, bytes)}};
}

Port Plan::input(std::string_view name) const {
  const auto found = inputs_.find(name);
  return found == inputs_.end() ? Port{} : found->second;
}

}  // namespace troupe
