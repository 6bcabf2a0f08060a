// A random element depends on the key, the op's stream and its own index alone, so every device
// draws the same bits in whatever order it works.
#include <numbers>

#include "module.h"
#include "troupe/random.h"

namespace troupe::cpu {
namespace {

/// In [0, 1), from the lowest 24 bits.
float unit_interval(std::uint64_t bits) {
  return static_cast<float>(static_cast<std::int32_t>(bits & 0xffffff)) * 0x1p-24F;
}

Kernel bind_uniform(const Call& call) {
  const Index size = call.output.size();
  const Index stream = call.attributes.integer("stream");
  return {[=](const Operands& operands) {
    const Random random = Random(*operands.in<std::uint64_t>(0)).fork(stream);
    auto* to = operands.out<float>();
    for (Index i = 0; i < size; ++i) to[i] = unit_interval(random.at(i));
  }};
}

/// The Box-Muller transform.
Kernel bind_normal(const Call& call) {
  const Index size = call.output.size();
  const Index stream = call.attributes.integer("stream");
  const auto run = [=](const Operands& operands) {
    const Random random = Random(*operands.in<std::uint64_t>(0)).fork(stream);
    auto* to = operands.out<float>();
    auto* turns = static_cast<float*>(operands.scratch);
    for (Index i = 0; i < size; ++i) {
      const std::uint64_t bits = random.at(i);
      to[i] = 1 - unit_interval(bits);
      turns[i] = unit_interval(bits >> 32);
    }
    const auto normal = [](Floats level, Floats turn) {
      return sqrt(Floats(-2) * log(level)) * cos(Floats(2 * std::numbers::pi) * turn);
    };
    transform(size, to, normal, to, turns);
  };
  return {run, size * sizeof(float)};
}

/// Never gives an index whose probability is 0, wherever rounding leaves the running total.
template <class T>
Kernel bind_choose(const Call& call) {
  return {[axes = AroundAxis::last(call.inputs[0].shape)](const Operands& operands) {
    for (Index i = 0; i < axes.outer; ++i) {
      const T* probabilities = operands.in<T>(0) + i * axes.size;
      const T draw = operands.in<T>(1)[i];
      T total = 0;
      std::int32_t chosen = 0;
      for (std::int32_t j = 0; j < axes.size; ++j) {
        chosen = (probabilities[j] > 0) & (total <= draw) ? j : chosen;  // no branch to mispredict
        total += probabilities[j];
      }
      operands.out<std::int32_t>()[i] = chosen;
    }
  }};
}

}  // namespace

void add_sampling_kernels(KernelTable& table) {
  table.add("random_uniform", "(i64) -> f32", bind_uniform);
  table.add("random_normal", "(i64) -> f32", bind_normal);
  table.add("choose", "(T, T) -> i32", bind_choose<float>, bind_choose<double>);
}

}  // namespace troupe::cpu
