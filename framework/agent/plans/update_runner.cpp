#include "update_runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <cmath>
#include "divergence_search.h"
#include "trace.h"

namespace troupe {
namespace {

/// The host waits after so many runs of a stage, which bounds the memory of their transfers.
constexpr std::size_t kMostPending = 256;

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
      is_on_cpu_(device_->kind() == "cpu"),
      program_(std::move(program)),
      plan_(store.compile(program_.lowered)),
      loader_(model, store, envs, program_, plan_),
      schedules_(program_.schedules, plan_),
      key_port_(plan_.input(Trace::kRandomKey)),
      draw_port_(plan_.input(kMinibatchDraw)),
      metrics_(program_.metrics.size()) {
  pending_.reserve(kMostPending);
  reported_.reserve(kMostPending * program_.lowered.outputs.size());  // so that it never moves
}

bool UpdateRunner::begin(const RunPosition& position, Random random, const std::atomic<bool>& halt,
                         bool more_follow, std::span<float> errors) {
  const LearnerGroup* group = device_->group();
  if (!std::exchange(in_series_, true)) {
    updates_ = 0;
    metrics_.clear();
    can_undo_ = more_follow || draw_port_ || group != nullptr;
    if (can_undo_) store_->back_up();
  }
  steps_ = position.steps;
  schedules_.upload(*device_, position.steps);
  if (group != nullptr) random = random.fork(group->rank());
  // One learner of several must not skip a kernel that the others wait for.
  if (can_undo_ && group == nullptr) device_->abandon_work_on(&halt);
  const bool is_whole = run_loops(position, random, halt);
  device_->abandon_work_on(nullptr);
  if (!is_whole) {
    in_series_ = false;
    store_->roll_back();
    device_->synchronize();
    pending_.clear();
    reported_.clear();
  } else if (!errors.empty()) {
    device_->download(errors.data(), plan_.output(program_.errors_output.value()).address,
                      errors.size_bytes());
  }
  return is_whole;
}

bool UpdateRunner::goes_on(const std::atomic<bool>& halt) const {
  const bool own = !can_undo_ || !halt.load(std::memory_order_relaxed);
  return device_->group() != nullptr ? device_->group()->vote(own) : own;
}

bool UpdateRunner::run_loops(const RunPosition& position, Random& random,
                             const std::atomic<bool>& halt) {
  for (const UpdateProgram::Loop& loop : program_.loops) {
    if (loop.is_due(position) && !run_loop(loop, random, halt)) return false;
  }
  return goes_on(halt);  // or else kernels may have been skipped
}

bool UpdateRunner::run_loop(const UpdateProgram::Loop& loop, Random& random,
                            const std::atomic<bool>& halt) {
  for (std::int64_t epoch = 0; epoch < loop.epochs; ++epoch) {
    std::array<std::uint64_t, 2> draw{loop.units > 0 ? random.bits() : 0};
    for (const UpdateProgram::Stage& stage : loop.stages) {
      for (std::int64_t run = 0; run < stage.repeats; ++run, ++draw[1]) {
        if (!goes_on(halt)) return false;
        if (loop.units > 0 && draw_port_) device_->upload(draw_port_.address, &draw, sizeof draw);
        if (!run_stage(stage, random)) return true;
        // Where waiting costs nothing, a fault is found while its inputs are still there.
        if (is_on_cpu_ && !halt.load(std::memory_order_relaxed)) collect_reports();
      }
    }
  }
  return true;
}

bool UpdateRunner::run_stage(const UpdateProgram::Stage& stage, Random& random) {
  if (pending_.size() == kMostPending) collect_reports();
  if (key_port_) {
    const std::uint64_t key = random.bits();
    device_->upload(key_port_.address, &key, sizeof key);
  }
  if (stage.gate) {
    float ends = 0;
    plan_.run(stage.gate->phase);
    device_->download(&ends, plan_.output(stage.gate->output).address, sizeof ends);
    device_->synchronize();
    if (ends > 0) return false;
  }
  plan_.run(stage.phase);
  updates_ += stage.updates;
  if (observer_) observer_(stage.updates, steps_);
  pending_.push_back(&stage);
  for (const auto& report : stage.reports)
    device_->download(&reported_.emplace_back(), plan_.output(report.output).address,
                      sizeof(float));
  return true;
}

void UpdateRunner::collect_reports() {
  device_->synchronize();
  const float* value = reported_.data();
  for (const UpdateProgram::Stage* stage : pending_) {
    for (const auto& report : stage->reports) {
      if (std::isfinite(*value)) {
        metrics_.add(report.metric, *value);
      } else if (report.is_vital && !divergence_) {
        divergence_ = describe_divergence(*stage, report.metric);
      }
      ++value;
    }
  }
  pending_.clear();
  reported_.clear();
}

std::string UpdateRunner::describe_divergence(const UpdateProgram::Stage& stage,
                                              std::size_t metric) {
  const std::optional<std::string> cause =
      find_divergence(*model_, *store_, {plan_, envs_, stage.number, steps_});
  return fmt::format(
      "training diverged at step {}: {} is not finite{}; a lower optimizer.learning_rate or "
      "normalize.rewards may help",
      steps_, model_->metrics[metric],
      cause        ? ", first in " + *cause
      : is_on_cpu_ ? ""
                   : ", and a run on the CPU would name the op");
}

void UpdateRunner::wait() {
  collect_reports();
  if (divergence_) throw Divergence(*divergence_);
}

}  // namespace troupe
