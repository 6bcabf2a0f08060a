#include "cuda/kernel_table.h"

namespace troupe::cuda {
namespace {

Kernel bind_copy(const Call& call) {
  return kernel_of([bytes = call.output.bytes()](const Operands& operands, Steps& steps) {
    steps.move(Move::of(operands.output, 0, operands.inputs[0], 0, 1, bytes));
  });
}

Kernel bind_assign(const Call& call) {
  return kernel_of([bytes = call.inputs[0].bytes()](const Operands& operands, Steps& steps) {
    steps.move(Move::of(operands.inputs[0], 0, operands.inputs[1], 0, 1, bytes));
  });
}

Kernel bind_slice(const Call& call) {
  const std::int64_t axis = call.attributes.integer("axis");
  const AroundAxis axes = bytes_around(call.inputs[0], axis);
  const std::int64_t offset = call.attributes.integer("begin") * axes.inner;
  const std::int64_t run = call.output.shape[axis] * axes.inner;
  return kernel_of([=](const Operands& operands, Steps& steps) {
    steps.move(Move::of(operands.output, run, operands.in<std::byte>(0) + offset,
                        axes.size * axes.inner, axes.outer, run));
  });
}

Kernel bind_concat(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    const std::int64_t axis = call.attributes.integer("axis");
    const AroundAxis axes = bytes_around(call.output, axis);
    auto* to = operands.out<std::byte>();
    for (std::size_t part = 0; part < call.inputs.size(); ++part) {
      const std::int64_t run = call.inputs[part].shape[axis] * axes.inner;
      steps.move(Move::of(to, axes.size * axes.inner, operands.inputs[part], run, axes.outer, run));
      to += run;
    }
  });
}

/// The result is [outer, b_size, c_size] runs of `run` bytes, and the strides count runs.
Kernel rearranging(const Call& call, std::int64_t b_size, std::int64_t c_size, std::int64_t run,
                   const Shape& strides) {
  return kernel_of([=](const Operands& operands, Steps& steps) {
    const int unit = widest_unit(operands.output, operands.inputs[0], run);
    const auto units = [&](std::int64_t runs) { return narrow(runs * run / unit); };
    steps.each(static_cast<std::int64_t>(call.output.bytes()) / unit,
               Rearrange{operands.output,
                         operands.inputs[0],
                         narrow(b_size),
                         narrow(c_size),
                         units(1),
                         unit,
                         {units(strides[0]), units(strides[1]), units(strides[2])}});
  });
}

Kernel bind_repeat(const Call& call) {
  const AroundAxis axes = bytes_around(call.output, call.attributes.integer("axis"));
  return rearranging(call, 1, axes.size, axes.inner, {1, 0, 0});
}

Kernel bind_swap_axes(const Call& call) {
  const std::int64_t axis = call.attributes.integer("axis");
  const std::int64_t first = call.inputs[0].shape[axis];
  const AroundAxis second = bytes_around(call.inputs[0], axis + 1);
  return rearranging(call, second.size, first, second.inner, {first * second.size, 1, second.size});
}

Kernel bind_gather(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    const AroundAxis rows = bytes_around(call.inputs[0], 0);
    const int unit = widest_unit(operands.output, operands.inputs[0], rows.inner);
    steps.each(static_cast<std::int64_t>(call.output.bytes()) / unit,
               GatherRows{operands.output, operands.inputs[0], operands.in<std::int32_t>(1),
                          narrow(rows.size), narrow(rows.inner / unit), unit});
  });
}

Kernel bind_first_places(const Call& call) {
  return kernel_of([count = call.output.size()](const Operands& operands, Steps& steps) {
    steps.each(count, FirstPlaces{operands.in<std::int32_t>(0), operands.out<std::int32_t>()});
  });
}

Kernel bind_scatter_add(const Call& call) {
  Scratch scratch;
  const Scratch::Part first_places = scratch.add(call.inputs[1].bytes());
  const auto plan = [=](const Operands& operands, Steps& steps) {
    const AroundAxis rows(call.output.shape, 0);
    const int count = narrow(call.inputs[1].size());
    auto* first = first_places.in<std::int32_t>(operands);
    steps.move(Move::of(operands.output, 0, nullptr, 0, 1, call.output.bytes()));
    steps.each(count, FirstPlaces{operands.in<std::int32_t>(1), first});
    steps.each(call.inputs[0].size(),
               ScatterAdd{operands.in<float>(0), operands.in<std::int32_t>(1), first,
                          operands.out<float>(), count, narrow(rows.size), narrow(rows.inner)});
  };
  return kernel_of(plan, scratch.bytes());
}

Kernel bind_print(const Call& call) {
  return kernel_of([call](const Operands& operands, Steps& steps) {
    steps.move(Move::of(operands.output, 0, operands.inputs[0], 0, 1, call.output.bytes()));
    steps.each(1, Print{operands.in<float>(0), math::Printout(call)});
  });
}

}  // namespace

void add_movement_kernels(KernelTable& table) {
  table.add("copy", "(A) -> A", bind_copy);
  table.add("assign", "(inout A, A) -> void", bind_assign);
  table.add("slice", "(A) -> A", bind_slice);
  table.add("concat", "(A...) -> A", bind_concat);
  table.add("swap_axes", "(A) -> A", bind_swap_axes);
  table.add("gather", "(A, i32) -> A", bind_gather);
  table.add("first_places", "(i32) -> i32", bind_first_places);
  table.add("scatter_add", "(f32, i32) -> f32", bind_scatter_add);
  table.add("print", "(f32) -> f32", bind_print);
  table.add("repeat", "(f32) -> f32", bind_repeat);
}

}  // namespace troupe::cuda
