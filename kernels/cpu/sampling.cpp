// A random element depends on the key, the op's stream and its own index alone, so every device
// draws the same bits in whatever order it works.
#include "dealer.h"
#include "module.h"
#include "troupe/random.h"

namespace troupe::cpu {
namespace {

using math::unit_interval;

Kernel bind_uniform(const Call& call) {
  const Index size = call.output.size();
  const Index stream = call.attributes.integer("stream");
  return {[=](const Operands& operands) {
    const Random random = Random(*operands.in<std::uint64_t>(0)).fork(stream);
    auto* to = operands.out<float>();
    for (Index i = 0; i < size; ++i) to[i] = unit_interval(random.at(i));
  }};
}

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
    const auto normal = [](Floats level, Floats turn) { return math::box_muller(level, turn); };
    transform(size, to, normal, to, turns);
  };
  return {run, size * sizeof(float)};
}

template <class T>
Kernel bind_choose(const Call& call) {
  return {[axes = AroundAxis::last(call.inputs[0].shape)](const Operands& operands) {
    with_width(axes.size, [&](auto width) {
      const T* probabilities = operands.in<T>(0);
      const T* draws = operands.in<T>(1);
      auto* to = operands.out<std::int32_t>();
      for (Index i = 0; i < axes.outer; ++i)
        to[i] = math::choose(probabilities + i * width, width, draws[i]);
    });
  }};
}

Kernel bind_deal(const Call& call) {
  const Index size = call.output.size(), count = call.attributes.integer("count");
  return {[=, dealer = math::Dealer(call.attributes)](const Operands& operands) {
    const auto* draw = operands.in<std::uint64_t>(0);
    const Random random(draw[0]);
    auto* to = operands.out<std::int32_t>();
    for (int i = 0; i < count; ++i) to[i] = dealer.first_row(dealer.unit(random, draw[1], i));
    for (Index i = count; i < size; ++i) to[i] = to[i - count] + dealer.envs();
  }};
}

}  // namespace

void add_sampling_kernels(KernelTable& table) {
  table.add("deal", "(i64) -> i32", bind_deal);
  table.add("random_uniform", "(i64) -> f32", bind_uniform);
  table.add("random_normal", "(i64) -> f32", bind_normal);
  table.add("choose", "(T, T) -> i32", bind_choose<float>, bind_choose<double>);
}

}  // namespace troupe::cpu
