#include "op_check.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <cstring>
#include "cpu/cpu_device.h"
#include "plan.h"
#include "troupe/ops.h"

namespace troupe {
namespace {

/// The call, with the gradient of a random weighting of its result for one input.
class ProbedCall {
 public:
  /// `nudged` is -1 for none.
  ProbedCall(const OpRegistry& ops, const Op& op, const Call& call, int nudged,
             bool portable = false)
      : trace_(ops, layout_), types_(call.inputs) {
    if (portable) trace_.use_portable_forms();
    std::vector<Expr> inputs;
    for (const TensorType& type : call.inputs) {
      inputs.push_back(trace_.input(std::to_string(inputs.size()), type));
    }
    std::vector<Expr> outputs{trace_.call(op.name, inputs, call.attributes)};
    if (nudged >= 0) {
      outputs[0] = outputs[0] * trace_.random_normal(call.output.shape);
      const Expr gradient = gradients(trace_, sum(outputs[0]), {inputs[nudged]})[0];
      outputs.push_back(gradient ? gradient : trace_.constant(call.inputs[nudged], {0}));
    }
    plan_.emplace(lower(trace_, outputs), device_, nullptr);
  }

  std::span<float> input(int index) const { return floats(plan_->input(std::to_string(index))); }
  /// Even trials have both signs. Odd ones are positive, for ops that give NaN below zero.
  void draw_inputs(int trial, Random& random) const {
    for (int i = 0; i < std::ssize(types_); ++i) {
      if (types_[i].dtype != DType::f32) continue;
      for (float& value : input(i)) {
        value = static_cast<float>(random.uniform(0.2, 1.5));
        if (trial % 2 == 0 && random.below(2) == 0) value = -value;
      }
    }
  }
  std::span<float> result() const {
    plan_->run();
    return floats(plan_->output(0));
  }
  std::span<float> gradient() const { return floats(plan_->output(1)); }
  double loss() const {
    const std::span<float> terms = result();
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  }

 private:
  static std::span<float> floats(Port port) {
    return {reinterpret_cast<float*>(port.address), port.bytes / sizeof(float)};
  }

  Layout layout_;
  Trace trace_;
  std::vector<TensorType> types_;
  CpuDevice device_;
  std::optional<Plan> plan_;
};

/// Along one random direction. The margin allows for the few elements that cross a kink.
bool slope_agrees(const ProbedCall& probe, int nudged, Random& random) {
  constexpr float kNudge = 1e-3;
  const std::span<float> x = probe.input(nudged);
  std::vector<float> steps(x.size());
  for (float& step : steps) step = random.below(2) == 0 ? kNudge : -kNudge;
  const auto loss_after = [&](float times) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += times * steps[i];
    return probe.loss();
  };
  const double above = loss_after(1);
  const double measured = (above - loss_after(-2)) / 2;
  loss_after(1);
  const std::span<float> g = probe.gradient();
  const double derived = std::inner_product(g.begin(), g.end(), steps.begin(), 0.0);
  const double typical = kNudge * std::sqrt(std::inner_product(g.begin(), g.end(), g.begin(), 0.0));
  return !(std::abs(measured - derived) > 0.1 * std::max(typical, std::abs(measured)) + 1e-6);
}

bool is_close(float a, float b) {
  return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= 1e-3F * (1 + std::abs(a));
}

/// Runs the CPU kernel on `count` rows of the inputs, from `first`.
std::vector<float> run_rows(const RegisteredOp& op, const Call& whole, const RowTiling& split,
                            const ProbedCall& values, std::int64_t first, std::int64_t count) {
  const Call call = split.narrowed(whole, count, split.rows);
  const Kernel kernel = op.bind("cpu", call);
  CpuDevice device;
  std::vector<DeviceMemory> memory;
  const auto allocate = [&](std::size_t bytes) {
    return memory.emplace_back(device.allocate(bytes)).get();
  };
  std::vector<void*> inputs;
  for (int i = 0; i < std::ssize(call.inputs); ++i) {
    const std::size_t bytes = call.inputs[i].bytes(),
                      skipped = split.cut[i] ? bytes / count * first : 0;
    inputs.push_back(allocate(bytes));
    std::memcpy(inputs.back(), std::as_bytes(values.input(i)).data() + skipped, bytes);
  }
  const Operands operands{inputs.data(), allocate(call.output.bytes()),
                          allocate(kernel.scratch_bytes)};
  kernel.run(operands);
  return {operands.out<float>(), operands.out<float>() + call.output.size()};
}

}  // namespace

bool row_split_agrees(const OpRegistry& ops, const Op& op, const Call& call) {
  const std::optional<RowTiling> split = row_split(op, call);
  if (!split || split->rows < 2 || call.output.dtype != DType::f32) return true;
  const ProbedCall values(ops, op, call, -1);
  Random random(1);
  values.draw_inputs(0, random);
  const auto run = [&](std::int64_t first, std::int64_t end) {
    return run_rows(ops.at(op.name), call, *split, values, first, end - first);
  };
  std::vector<float> pieced = run(0, split->rows / 2);
  const std::vector<float> rest = run(split->rows / 2, split->rows);
  if (split->sums) {
    std::ranges::transform(pieced, rest, pieced.begin(), std::plus{});
  } else {
    pieced.insert(pieced.end(), rest.begin(), rest.end());
  }
  return std::ranges::equal(run(0, split->rows), pieced, is_close);
}

std::vector<int> find_wrong_gradients(const OpRegistry& ops, const Op& op, const Call& call) {
  const ProbedCall binds(ops, op, call, -1);
  std::vector<int> wrong;
  if (op.gradient == nullptr || call.output.dtype != DType::f32) return wrong;
  Random random(1);
  for (int nudged = 0; nudged < std::ssize(call.inputs); ++nudged) {
    if (call.inputs[nudged].dtype != DType::f32) continue;
    const ProbedCall probe(ops, op, call, nudged);
    int misses = 0;
    for (int trial = 0; trial < 8; ++trial) {
      probe.draw_inputs(trial, random);
      misses += slope_agrees(probe, nudged, random) ? 0 : 1;
    }
    if (misses >= 2) wrong.push_back(nudged);
  }
  return wrong;
}

bool portable_form_agrees(const OpRegistry& ops, const Op& op, const Call& call) {
  if (op.portable == nullptr || call.output.dtype != DType::f32) return true;
  const ProbedCall own(ops, op, call, -1), portable(ops, op, call, -1, true);
  for (int trial = 0; trial < 8; ++trial) {
    for (const ProbedCall* probe : {&own, &portable}) {
      Random random(trial);
      probe->draw_inputs(trial, random);
    }
    if (!std::ranges::equal(own.result(), portable.result(), is_close)) return false;
  }
  return true;
}

}  // namespace troupe
