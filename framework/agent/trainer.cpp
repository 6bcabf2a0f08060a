#include "trainer.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "trace.h"

namespace troupe {
namespace {

std::vector<Port> ports_of(const Plan& plan, const Columns& columns,
                           const std::string& prefix = "") {
  std::vector<Port> ports;
  for (const Column& column : columns) ports.push_back(plan.input(prefix + column.name));
  return ports;
}

/// Fisher-Yates on our own generator; std::shuffle differs between standard libraries.
void shuffle_numbers(std::span<std::int32_t> numbers, Random& random) {
  std::iota(numbers.begin(), numbers.end(), 0);
  for (int i = static_cast<int>(numbers.size()); i > 1; --i) {
    std::swap(numbers[i - 1], numbers[random.below(i)]);
  }
}

}  // namespace

Trainer::Trainer(const Model& model, VariableStore& store, std::int64_t envs, UpdateRole role)
    : Trainer(model, store, envs, trace_update(model, envs, role, packing_for(store.device()))) {}

Trainer::Trainer(const Model& model, VariableStore& store, std::int64_t envs, UpdateProgram program)
    : model_(&model),
      store_(&store),
      device_(&store.device()),
      envs_(envs),
      program_(std::move(program)),
      updates_per_round_(program_.updates()),
      plan_(store.compile(program_.lowered)),
      seen_ports_(ports_of(plan_, model.seen)),
      last_ports_(ports_of(plan_, model.seen, kAfterLastStep)),
      acted_ports_(ports_of(plan_, Rollout::acted_columns(model.env.action_type()))),
      key_port_(plan_.input(Trace::kRandomKey)),
      metrics_(program_.metrics.size()),
      schedule_values_(program_.schedules.size()) {
  for (const UpdateProgram::Bootstrap& bootstrap : program_.bootstraps) {
    const Port results = plan_.input(bootstrap.input);
    if (!results) continue;
    Plan plan = store.compile(bootstrap.lowered);
    std::vector<Port> inputs = ports_of(plan, model.seen);
    bootstraps_.push_back({std::move(plan), bootstrap.rows, std::move(inputs), results});
  }
  for (const auto& schedule : program_.schedules)
    schedule_ports_.push_back(plan_.input(schedule.first));
  for (const UpdateProgram::Loop& loop : program_.loops) {
    std::vector<StagePorts>& ports = stage_ports_.emplace_back();
    std::size_t runs = 0;
    std::size_t reports = 0;
    for (const UpdateProgram::Stage& stage : loop.stages) {
      ports.push_back({plan_.input(stage.units_input), plan_.input(stage.rows_input)});
      runs += stage.repeats;
      reports += stage.repeats * stage.reports.size();
    }
    keys_.resize(std::max(keys_.size(), runs));
    reported_.resize(std::max(reported_.size(), reports));
    units_.resize(std::max<std::size_t>(units_.size(), loop.units));
    rows_.resize(std::max<std::size_t>(rows_.size(), loop.units * loop.unit_steps));
  }
}

void Trainer::load(std::span<const Rollout* const> rollouts) {
  using Kind = Transfer::Kind;
  const auto row_of = [](const HostTensor& column) {
    return column.bytes.size() / column.type.shape[0];
  };
  std::int64_t first_env = 0;
  for (const Rollout* rollout : rollouts) {
    const auto& mirrors = rollout->mirrors.columns;
    for (std::size_t i = 0; i < seen_ports_.size(); ++i) {
      Mirror* mirror = mirrors.empty() ? nullptr : mirrors[i].get();
      const Kind kind = mirror != nullptr ? Kind::copy : Kind::upload;
      const std::byte* from = mirror != nullptr ? mirror->twin() : rollout->seen[i].bytes.data();
      const std::size_t row = row_of(rollout->seen[i]);
      const std::byte* last = from + rollout->steps * rollout->envs * row;
      upload_steps(seen_ports_[i], kind, from, row, *rollout, first_env);
      upload_steps(last_ports_[i], kind, last, row, *rollout, first_env);
    }
    for (std::size_t i = 0; i < acted_ports_.size(); ++i) {
      const HostTensor& column = rollout->acted[i];
      upload_steps(acted_ports_[i], Kind::upload, column.bytes.data(), row_of(column), *rollout,
                   first_env);
    }
    for (const Bootstrap& bootstrap : bootstraps_) evaluate_finals(bootstrap, *rollout, first_env);
    first_env += rollout->envs;
  }
}

/// Fills one rollout's share of as many steps as the port holds.
void Trainer::upload_steps(Port port, Transfer::Kind kind, const std::byte* column, std::size_t row,
                           const Rollout& rollout, std::int64_t first_env) {
  if (!port) return;
  const std::size_t step = row * envs_;
  device_->transfer(
      {kind, port.address + first_env * row, column, row * rollout.envs, port.bytes / step, step});
}

void Trainer::evaluate_finals(const Bootstrap& bootstrap, const Rollout& rollout,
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

bool Trainer::begin(std::int64_t steps, Random random, const std::atomic<bool>& halt) {
  steps_ = steps;
  metrics_.clear();
  for (std::size_t i = 0; i < schedule_ports_.size(); ++i) {
    schedule_values_[i] = static_cast<float>(program_.schedules[i].second.at(steps));
    const Port port = schedule_ports_[i];
    if (port) device_->upload(port.address, &schedule_values_[i], port.bytes);
  }
  if (updates_per_round_ > 1) {
    store_->back_up();
    device_->abandon_work_on(&halt);
  }
  for (std::size_t i = 0; i < program_.loops.size(); ++i) {
    for (std::int64_t epoch = 0; epoch < program_.loops[i].epochs; ++epoch) {
      if (run_epoch(program_.loops[i], stage_ports_[i], random, halt)) continue;
      device_->abandon_work_on(nullptr);
      store_->roll_back();
      device_->synchronize();
      return false;
    }
  }
  device_->abandon_work_on(nullptr);
  return true;
}

void Trainer::end() {
  finish_epoch();
  if (const auto metric = metrics_.first_not_finite()) {
    throw Error(
        fmt::format("training diverged at step {}: {} is not finite; a lower "
                    "optimizer.learning_rate or normalize.rewards may help",
                    steps_, model_->metrics[*metric]));
  }
}

bool Trainer::run_epoch(const UpdateProgram::Loop& loop, std::span<const StagePorts> ports,
                        Random& random, const std::atomic<bool>& halt) {
  finish_epoch();  // which may still be reading the memory below
  shuffle_numbers(std::span(units_).first(loop.units), random);
  const std::int32_t* units = units_.data();
  std::int32_t* rows = rows_.data();
  std::uint64_t* key = keys_.data();
  float* reported = reported_.data();
  for (std::size_t i = 0; i < loop.stages.size(); ++i) {
    const UpdateProgram::Stage& stage = loop.stages[i];
    for (std::int64_t run = 0; run < stage.repeats; ++run, units += stage.units) {
      if (updates_per_round_ > 1 && halt.load(std::memory_order_relaxed)) return false;
      const std::int32_t* first_row = rows;
      for (std::int64_t step = 0; step < loop.unit_steps; ++step) {
        for (std::int64_t u = 0; u < stage.units; ++u) {
          *rows++ = static_cast<std::int32_t>(step * envs_ + units[u]);
        }
      }
      if (ports[i].units) device_->upload(ports[i].units.address, units, ports[i].units.bytes);
      if (ports[i].rows) device_->upload(ports[i].rows.address, first_row, ports[i].rows.bytes);
      if (key_port_) device_->upload(key_port_.address, &(*key++ = random.bits()), key_port_.bytes);
      plan_.run(stage.phase);
      for (const auto& report : stage.reports) {
        device_->download(reported++, plan_.output(report.first).address, sizeof(float));
      }
    }
  }
  if (updates_per_round_ > 1 && halt.load()) return false;  // kernels may have been skipped
  unfinished_ = &loop;
  return true;
}

void Trainer::finish_epoch() {
  if (unfinished_ == nullptr) return;
  device_->synchronize();
  const float* reported = reported_.data();
  for (const UpdateProgram::Stage& stage : std::exchange(unfinished_, nullptr)->stages) {
    for (std::int64_t run = 0; run < stage.repeats; ++run) {
      for (const auto& report : stage.reports) metrics_.add(report.second, *reported++);
    }
  }
}

}  // namespace troupe
