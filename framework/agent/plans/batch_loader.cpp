#include "batch_loader.h"

#include <algorithm>

#include "replay_buffer.h"

namespace troupe {
namespace {

std::vector<Port> ports_of(const Plan& plan, const Columns& columns,
                           const std::string& prefix = "") {
  std::vector<Port> ports;
  for (const Column& column : columns) ports.push_back(plan.input(prefix + column.name));
  return ports;
}

}  // namespace

BatchLoader::BatchLoader(const Model& model, VariableStore& store, std::int64_t envs,
                         const UpdateProgram& program, const Plan& plan)
    : device_(&store.device()),
      envs_(envs),
      seen_(model.seen),
      acted_(model.acted()),
      seen_ports_(ports_of(plan, seen_)),
      last_ports_(ports_of(plan, seen_, kAfterLastStep)),
      acted_ports_(ports_of(plan, acted_)),
      sample_ports_(ports_of(plan, ReplayBuffer::sample_columns(model.env, model.memories))) {
  for (const UpdateProgram::Bootstrap& bootstrap : program.bootstraps) {
    const Port results = plan.input(bootstrap.input);
    if (!results) continue;
    Plan own = store.compile(bootstrap.lowered);
    std::vector<Port> inputs = ports_of(own, seen_);
    bootstraps_.push_back({std::move(own), bootstrap.rows, std::move(inputs), results});
  }
}

void BatchLoader::load_sample(const Table& sample, const Mirrors& mirrors) {
  // All uploads come first, since a release holds up any that follow it.
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const Port port = sample_ports_[i];
    if (!port) continue;
    Mirror* mirror = mirrors.at(i);
    mirror != nullptr ? mirror->upload()
                      : device_->upload(port.address, sample[i].bytes.data(), port.bytes);
  }
  for (std::size_t i = 0; i < sample.size(); ++i) {
    Mirror* mirror = sample_ports_[i] ? mirrors.at(i) : nullptr;
    if (mirror == nullptr) continue;
    device_->copy(sample_ports_[i].address, mirror->twin(), sample_ports_[i].bytes);
    mirror->release();
  }
}

void BatchLoader::load(const Rollout& rollout, std::int64_t first_env) {
  using Kind = Transfer::Kind;
  const Share share{first_env, rollout.envs};
  for (std::size_t i = 0; i < seen_.size(); ++i) {
    Mirror* mirror = rollout.mirrors.at(i);
    const Kind kind = mirror != nullptr ? Kind::copy : Kind::upload;
    const std::byte* from = mirror != nullptr ? mirror->twin() : rollout.seen[i].bytes.data();
    load_steps(seen_ports_[i], kind, from, seen_[i], share);
    load_steps(last_ports_[i], kind, from + rollout.steps * rollout.envs * seen_[i].row.bytes(),
               seen_[i], share);
  }
  for (std::size_t i = 0; i < acted_.size(); ++i)
    load_steps(acted_ports_[i], Kind::upload, rollout.acted[i].bytes.data(), acted_[i], share);
  for (const Bootstrap& bootstrap : bootstraps_) evaluate_finals(bootstrap, rollout, first_env);
}

void BatchLoader::load(const DeviceRollout& rollout, std::int64_t first_env) {
  const auto copy = [&](const std::vector<Port>& ports, const DeviceRollout::Addresses& from,
                        const Columns& columns) {
    for (std::size_t i = 0; i < ports.size(); ++i)
      load_steps(ports[i], Transfer::Kind::copy, from[i], columns[i], {first_env, rollout.envs});
  };
  copy(seen_ports_, rollout.seen, seen_);
  copy(last_ports_, rollout.last, seen_);
  copy(acted_ports_, rollout.acted, acted_);
  for (const Bootstrap& bootstrap : bootstraps_) evaluate_finals(bootstrap, rollout, first_env);
}

/// Fills one rollout's share of as many steps as the port holds.
void BatchLoader::load_steps(Port port, Transfer::Kind kind, const std::byte* from,
                             const Column& column, Share share) {
  if (!port) return;
  const std::size_t row = column.row.bytes(), step = row * envs_;
  device_->transfer({kind, port.address + share.first_env * row, from, row * share.envs,
                     port.bytes / step, step});
}

void BatchLoader::evaluate_finals(const Bootstrap& bootstrap, const Rollout& rollout,
                                  std::int64_t first_env) {
  const std::int64_t total = std::ssize(rollout.final_rows);
  const Port output = bootstrap.plan.output(0);
  const std::size_t result = output.bytes / bootstrap.rows;
  for (std::int64_t first = 0; first < total; first += bootstrap.rows) {
    const std::int64_t count = std::min(bootstrap.rows, total - first);
    for (std::size_t i = 0; i < bootstrap.inputs.size(); ++i) {
      const Port port = bootstrap.inputs[i];
      const std::size_t row = port.bytes / bootstrap.rows;
      if (port) device_->upload(port.address, rollout.finals[i].data() + first * row, count * row);
    }
    bootstrap.plan.run();
    for (std::int64_t i = 0; i < count; ++i) {
      const auto [step, env] = std::div(rollout.final_rows[first + i], rollout.envs);
      device_->copy(bootstrap.results.address + (step * envs_ + first_env + env) * result,
                    output.address + i * result, result);
    }
  }
}

/// The bootstrap has a row for each environment. The update reads only the truncated steps'
/// results.
void BatchLoader::evaluate_finals(const Bootstrap& bootstrap, const DeviceRollout& rollout,
                                  std::int64_t first_env) {
  const Port output = bootstrap.plan.output(0);
  const std::size_t result = output.bytes / bootstrap.rows;
  std::int64_t step = 0;
  for (const DeviceRollout::Addresses& finals : rollout.finals) {
    for (std::size_t i = 0; i < finals.size(); ++i) {
      if (const Port port = bootstrap.inputs[i]) device_->copy(port.address, finals[i], port.bytes);
    }
    bootstrap.plan.run();
    for (const std::int64_t end = std::min(step + rollout.window, rollout.steps); step < end;
         ++step) {
      device_->copy(bootstrap.results.address + (step * envs_ + first_env) * result, output.address,
                    output.bytes);
    }
  }
}

}  // namespace troupe
