#include <algorithm>
#include <cmath>

#include "troupe/layers.h"

namespace troupe {
namespace {

void remember_last(Expr states, Expr before, const std::string& name, const Observations& seen) {
  seen.remember(name, slice(states, 0, states.size(0) - before.size(0), before.size(0)));
}

Expr matrix(Expr x, const std::string& name, const Shape& shape) {
  return x.graph().variable(name, shape, orthogonal(1), true);
}

/// The second gate keeps a cell's content, until it learns otherwise. Its bias rises evenly from 1
/// in the first unit towards `most_bias` in the last.
Expr gate_sums(Expr x, const std::string& name, std::int64_t gates, std::int64_t units,
               float most_bias = 1) {
  const auto open_second_gate = [=](std::span<float> bias, const Shape&, Random&) {
    std::ranges::fill(bias, 0);
    for (std::int64_t i = 0; i < units; ++i)
      bias[units + i] =
          std::lerp(1.0F, most_bias, static_cast<float>(i) / static_cast<float>(units));
  };
  const Expr weights = matrix(x, name + "/weights", {x.size(1), gates * units});
  const Expr bias = x.graph().variable(name + "/bias", {gates * units}, open_second_gate, true);
  return dense(x, weights, bias, "identity");
}

}  // namespace

Expr lstm_layer(Expr x, const std::string& name, std::int64_t units, const Observations& seen) {
  const Expr sums = gate_sums(x, name, 4, units);
  const Expr recurrent = matrix(x, name + "/recurrent", {units, 4 * units});
  const Expr before = seen.recall(name, 2 * units);
  const Expr states = lstm(sums, recurrent, before, seen.first);
  remember_last(states, before, name, seen);
  return slice(states, 1, 0, units);
}

Expr gru_layer(Expr x, const std::string& name, std::int64_t units, const Observations& seen) {
  const Expr sums = gate_sums(x, name, 3, units);
  const Expr recurrent = matrix(x, name + "/recurrent", {units, 3 * units});
  const Expr inner_bias = x.graph().variable(name + "/recurrent_bias", {units}, filled(0), true);
  const Expr blocks =
      concat({slice(sums, 1, 0, 2 * units), broadcast_to(inner_bias, {x.size(0), units}),
              slice(sums, 1, 2 * units, units)},
             1);
  const Expr before = seen.recall(name, units);
  const Expr states = gru(blocks, recurrent, before, seen.first);
  remember_last(states, before, name, seen);
  return states;
}

Expr min_gru_layer(Expr x, const std::string& name, std::int64_t units, const Observations& seen) {
  if (x.size(1) != units) x = dense_layer(x, name + "/input", {.units = units, .gain = 1});
  // No weights feed the state back, so only this gate holds it: at first for 4 to 150 steps.
  const Expr sums = gate_sums(x, name, 3, units, 5);
  const auto block = [&](int number) { return slice(sums, 1, number * units, units); };
  const Expr keep = sigmoid(block(1));
  const Expr factors = keep * reshape(1 - seen.first, {-1, 1});
  Expr states = (1 - keep) * where(less(block(0), 0), sigmoid(block(0)), block(0) + 0.5);

  const Expr before = seen.recall(name, units);
  const std::int64_t envs = before.size(0), steps = x.size(0) / envs;
  std::vector<Expr> parts{slice(states, 0, 0, envs) + slice(factors, 0, 0, envs) * before};
  if (steps > 1) parts.push_back(slice(states, 0, envs, x.size(0) - envs));
  states = concat(parts, 0);
  if (steps > 1)
    states =
        reshape(scan(reshape(states, {steps, -1}), reshape(factors, {steps, -1})), {-1, units});
  remember_last(states, before, name, seen);
  return x + sigmoid(block(2)) * (states - x);
}

}  // namespace troupe
