#include "update_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "replay_buffer.h"
#include "trace.h"

namespace troupe {
namespace {

std::vector<Port> ports_of(const Plan& plan, const Columns& columns,
                           const std::string& prefix = "") {
  std::vector<Port> ports;
  for (const Column& column : columns) ports.push_back(plan.input(prefix + column.name));
  return ports;
}

}  // namespace

UpdateRunner::UpdateRunner(const Model& model, VariableStore& store, std::int64_t envs,
                           UpdatePart part)
    : UpdateRunner(model, store, envs,
                   trace_update(model, envs, part, packing_for(store.device()))) {}

UpdateRunner::UpdateRunner(const Model& model, VariableStore& store, std::int64_t envs,
                           UpdateProgram program)
    : model_(&model),
      store_(&store),
      device_(&store.device()),
      envs_(envs),
      program_(std::move(program)),
      plan_(store.compile(program_.lowered)),
      schedules_(program_.schedules, plan_),
      seen_ports_(ports_of(plan_, model.seen)),
      last_ports_(ports_of(plan_, model.seen, kAfterLastStep)),
      acted_ports_(ports_of(plan_, Rollout::acted_columns(model.env.action_type()))),
      sample_ports_(ports_of(plan_, ReplayBuffer::sample_columns(model.env))),
      key_port_(plan_.input(Trace::kRandomKey)),
      metrics_(program_.metrics.size()),
      errors_(program_.errors_output ? envs : 0) {
  for (const UpdateProgram::Bootstrap& bootstrap : program_.bootstraps) {
    const Port results = plan_.input(bootstrap.input);
    if (!results) continue;
    Plan plan = store.compile(bootstrap.lowered);
    std::vector<Port> inputs = ports_of(plan, model.seen);
    bootstraps_.push_back({std::move(plan), bootstrap.rows, std::move(inputs), results});
  }
  for (const UpdateProgram::Loop& loop : program_.loops) {
    loops_.emplace_back(loop, plan_);
    has_minibatches_ |= loop.units > 0;
  }
}

UpdateRunner::BoundLoop::BoundLoop(const UpdateProgram::Loop& of, const Plan& plan)
    : loop(&of), units(of.units), rows(of.units * of.unit_steps), minibatch_of(of.units) {
  for (const UpdateProgram::Stage& stage : of.stages) {
    unit_ports.push_back(plan.input(stage.units_input));
    row_ports.push_back(plan.input(stage.rows_input));
    keys.resize(keys.size() + stage.repeats);
    reported.resize(reported.size() + stage.repeats * stage.reports.size());
  }
}

/// Within a minibatch they are in order, so that gathering them reads memory front to back.
void UpdateRunner::BoundLoop::deal_units(Random& random) {
  const auto size = static_cast<std::int32_t>(loop->stages[0].units);
  next_places.clear();
  for (std::int32_t first = 0; first < loop->units; first += size) {
    const auto count = std::min<std::int64_t>(size, loop->units - first);
    std::fill_n(&minibatch_of[first], count, std::ssize(next_places));
    next_places.push_back(first);
  }
  random.shuffle(std::span(minibatch_of));
  for (std::int32_t unit = 0; unit < loop->units; ++unit)
    units[next_places[minibatch_of[unit]]++] = unit;
}

void UpdateRunner::load_sample(const Table& sample) {
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const Port port = sample_ports_[i];
    if (port) device_->upload(port.address, sample[i].bytes.data(), port.bytes);
  }
}

void UpdateRunner::load(std::span<const Rollout* const> rollouts) {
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
void UpdateRunner::upload_steps(Port port, Transfer::Kind kind, const std::byte* column,
                                std::size_t row, const Rollout& rollout, std::int64_t first_env) {
  if (!port) return;
  const std::size_t step = row * envs_;
  device_->transfer(
      {kind, port.address + first_env * row, column, row * rollout.envs, port.bytes / step, step});
}

void UpdateRunner::evaluate_finals(const Bootstrap& bootstrap, const Rollout& rollout,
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

bool UpdateRunner::begin(const RunPosition& position, Random random,
                         const std::atomic<bool>& halt) {
  steps_ = position.steps;
  updates_ = 0;
  metrics_.clear();
  schedules_.upload(*device_, position.steps);
  if (has_minibatches_) {
    store_->back_up();
    device_->abandon_work_on(&halt);
  }
  for (BoundLoop& bound : loops_) {
    for (std::int64_t epoch = 0; epoch < bound.loop->epochs && bound.loop->is_due(position);
         ++epoch) {
      if (run_epoch(bound, random, halt)) continue;
      device_->abandon_work_on(nullptr);
      store_->roll_back();
      finish_epochs();
      return false;
    }
  }
  device_->abandon_work_on(nullptr);
  if (const auto output = program_.errors_output) {
    device_->download(errors_.data(), plan_.output(*output).address, plan_.output(*output).bytes);
  }
  return true;
}

void UpdateRunner::end() {
  finish_epochs();
  if (const auto metric = metrics_.first_not_finite()) {
    throw Divergence(
        fmt::format("training diverged at step {}: {} is not finite; a lower "
                    "optimizer.learning_rate or normalize.rewards may help",
                    steps_, model_->metrics[*metric]));
  }
}

bool UpdateRunner::run_epoch(BoundLoop& bound, Random& random, const std::atomic<bool>& halt) {
  if (bound.under_way) finish_epochs();
  const auto halted = [&] { return has_minibatches_ && halt.load(std::memory_order_relaxed); };
  const auto feed = [&](Port port, const void* values) {
    if (port) device_->upload(port.address, values, port.bytes);
  };
  if (bound.loop->units > 0) bound.deal_units(random);
  const std::int32_t* units = bound.units.data();
  std::int32_t* rows = bound.rows.data();
  std::uint64_t* key = bound.keys.data();
  float* reported = bound.reported.data();
  for (std::size_t i = 0; i < bound.loop->stages.size(); ++i) {
    const UpdateProgram::Stage& stage = bound.loop->stages[i];
    for (std::int64_t run = 0; run < stage.repeats; ++run, units += stage.units) {
      if (halted()) return false;
      const std::int32_t* first_row = rows;
      for (std::int64_t step = 0; step < bound.loop->unit_steps; ++step) {
        for (std::int64_t u = 0; u < stage.units; ++u) {
          *rows++ = static_cast<std::int32_t>(step * envs_ + units[u]);
        }
      }
      feed(bound.unit_ports[i], units);
      feed(bound.row_ports[i], first_row);
      if (key_port_) feed(key_port_, &(*key++ = random.bits()));
      plan_.run(stage.phase);
      updates_ += stage.updates;
      if (observer_) observer_(stage.updates, steps_);
      for (const auto& report : stage.reports) {
        device_->download(reported++, plan_.output(report.first).address, sizeof(float));
      }
    }
  }
  bound.under_way = true;
  return !halted();  // in which case kernels may have been skipped
}

void UpdateRunner::finish_epochs() {
  device_->synchronize();
  for (BoundLoop& bound : loops_) {
    if (!std::exchange(bound.under_way, false)) continue;
    const float* reported = bound.reported.data();
    for (const UpdateProgram::Stage& stage : bound.loop->stages) {
      for (std::int64_t run = 0; run < stage.repeats; ++run) {
        for (const auto& report : stage.reports) metrics_.add(report.second, *reported++);
      }
    }
  }
}

}  // namespace troupe
