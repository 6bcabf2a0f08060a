#include "parity.h"

#include <algorithm>

namespace troupe::test {
namespace {

/// All ones are NaN: a kernel that counts on zeroed memory gives itself away.
HostTensor poisoned(TensorType type) {
  HostTensor tensor(std::move(type));
  std::ranges::fill(tensor.bytes, std::byte{0xff});
  return tensor;
}

}  // namespace

DeviceCase::DeviceCase(Device& device, const OpCase& op_case, int repeats) : device_(&device) {
  std::vector<HostTensor> inputs = op_case.make_inputs(DType::f32);
  Call call{.attributes = op_case.attributes};
  for (const HostTensor& input : inputs) call.inputs.push_back(input.type);
  const RegisteredOp& op = ops_for().at(op_case.op);
  op.check(call);

  Launch launch{.kernel = op.bind(device, call), .output = place(poisoned(call.output))};
  for (HostTensor& input : inputs) launch.inputs.push_back(place(std::move(input)));
  launch.scratch =
      place(poisoned({DType::u8, {static_cast<std::int64_t>(launch.kernel.scratch_bytes)}}));
  tensors_.pop_back();
  launch.writes = {AddressRange::of(launch.output, 1)};
  program_ = device.record(std::vector(repeats, launch));
}

void* DeviceCase::place(HostTensor tensor) {
  void* address = memory_.emplace_back(device_->allocate(tensor.bytes.size())).get();
  device_->upload(address, tensor.bytes.data(), tensor.bytes.size());
  device_->synchronize();
  tensors_.push_back(std::move(tensor));
  return address;
}

Values DeviceCase::results() {
  Values all;
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    device_->download(tensors_[i].bytes.data(), memory_[i].get(), tensors_[i].bytes.size());
    device_->synchronize();
    const Values values = tensors_[i].values();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

double error_against_cpu(Device& device, const OpCase& op_case) {
  const bool has_f64 = ops_for().at(op_case.op).def.signature.find("f32") == std::string::npos;
  BoundCase expected(ops_for(), op_case, has_f64 ? DType::f64 : DType::f32);
  expected.run();
  DeviceCase actual(device, op_case);
  actual.run();
  return worst_error(actual.results(), expected.results());
}

NamedTensors trained_on(Rig& rig, const std::string& device, int rounds) {
  rig.start({}, open_device(device, rig.experiment->cuda));
  rig.rounds(rounds);
  return rig.learner->checkpoint();
}

double error_between(const NamedTensors& actual, const NamedTensors& expected) {
  double worst = 0;
  for (const auto& [name, tensor] : expected) {
    if (name.starts_with("state/")) continue;
    worst = std::max(worst, worst_error(actual.at(name).values(), tensor.values()));
  }
  return worst;
}

}  // namespace troupe::test
