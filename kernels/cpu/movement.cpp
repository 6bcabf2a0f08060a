// Kernels that rearrange elements. An index out of range selects zeros, never other memory.
#include <algorithm>
#include <cstring>

#include <cstdio>
#include "module.h"
#include "printing.h"

namespace troupe::cpu {
namespace {

/// Short runs are common here, and a copy of a constant size compiles to one instruction.
inline void copy_run(std::byte* to, const std::byte* from, Index bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes >= 8 && bytes <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else {
    std::memcpy(to, from, bytes);
  }
}

Kernel bind_copy(const Call& call) {
  return {[bytes = call.output.bytes()](const Operands& operands) {
    std::memcpy(operands.output, operands.inputs[0], bytes);
  }};
}

Kernel bind_assign(const Call& call) {
  return {[bytes = call.inputs[0].bytes()](const Operands& operands) {
    std::memcpy(operands.inputs[0], operands.inputs[1], bytes);
  }};
}

Kernel bind_slice(const Call& call) {
  const Index axis = call.attributes.integer("axis");
  const AroundAxis axes = bytes_around(call.inputs[0], axis);
  const Index offset = call.attributes.integer("begin") * axes.inner;
  const Index run = call.output.shape[axis] * axes.inner;
  return {[=](const Operands& operands) {
    for (Index i = 0; i < axes.outer; ++i) {
      copy_run(operands.out<std::byte>() + i * run,
               operands.in<std::byte>(0) + i * axes.size * axes.inner + offset, run);
    }
  }};
}

Kernel bind_concat(const Call& call) {
  const Index axis = call.attributes.integer("axis");
  const AroundAxis axes = bytes_around(call.output, axis);
  std::vector<Index> runs;
  for (const TensorType& part : call.inputs) runs.push_back(part.shape[axis] * axes.inner);
  return {[=](const Operands& operands) {
    auto* to = operands.out<std::byte>();
    for (Index i = 0; i < axes.outer; ++i) {
      for (std::size_t part = 0; part < runs.size(); to += runs[part++]) {
        copy_run(to, operands.in<std::byte>(part) + i * runs[part], runs[part]);
      }
    }
  }};
}

template <class T>
Kernel bind_repeat(const Call& call) {
  const AroundAxis axes(call.output.shape, call.attributes.integer("axis"));
  return {[=](const Operands& operands) {
    const T* from = operands.in<T>(0);
    T* to = operands.out<T>();
    if (axes.inner == 1 && axes.size <= kShortRow) {
      return with_width(axes.size, [&](auto width) {
        for (Index i = 0; i < axes.outer; ++i) {
          for (Index j = 0; j < width; ++j) to[i * width + j] = from[i];
        }
      });
    }
    for (Index i = 0; i < axes.outer; ++i, from += axes.inner) {
      if (axes.inner == 1) {
        transform(axes.size, to, [value = Vector<T>(*from)] { return value; });
        to += axes.size;
        continue;
      }
      for (Index j = 0; j < axes.size; ++j, to += axes.inner) {
        transform(axes.inner, to, math::Identity{}, from);
      }
    }
  }};
}

Kernel bind_swap_axes(const Call& call) {
  const Index axis = call.attributes.integer("axis");
  const AroundAxis first = bytes_around(call.inputs[0], axis);
  const AroundAxis second = bytes_around(call.inputs[0], axis + 1);
  return {[=](const Operands& operands) {
    auto* to = operands.out<std::byte>();
    for (Index i = 0; i < first.outer; ++i) {
      const std::byte* from = operands.in<std::byte>(0) + i * first.size * first.inner;
      for (Index b = 0; b < second.size; ++b) {
        for (Index a = 0; a < first.size; ++a, to += second.inner) {
          copy_run(to, from + a * first.inner + b * second.inner, second.inner);
        }
      }
    }
  }};
}

Kernel bind_gather(const Call& call) {
  const AroundAxis rows = bytes_around(call.inputs[0], 0);
  return {[=, total = call.inputs[1].size()](const Operands& operands) {
    // In locals, since a write of bytes could change anything else for all that the compiler knows.
    const Index count = total, size = rows.size, bytes = rows.inner;
    const std::byte* from = operands.in<std::byte>(0);
    const std::int32_t* indices = operands.in<std::int32_t>(1);
    auto* to = operands.out<std::byte>();
    constexpr Index kAhead = 24;
    for (Index i = 0; i < count; ++i, to += bytes) {
      const Index later = indices[std::min(i + kAhead, count - 1)];
      __builtin_prefetch(from + std::clamp<Index>(later, 0, size - 1) * bytes);
      if (indices[i] >= 0 && indices[i] < size) {
        copy_run(to, from + indices[i] * bytes, bytes);
      } else {
        std::memset(to, 0, bytes);
      }
    }
  }};
}

template <class T>
Kernel bind_scatter_add(const Call& call) {
  return {[rows = AroundAxis(call.output.shape, 0),
           count = call.inputs[1].size()](const Operands& operands) {
    std::fill_n(operands.out<T>(), rows.size * rows.inner, T{0});
    for (Index i = 0; i < count; ++i) {
      const Index row = operands.in<std::int32_t>(1)[i];
      if (row < 0 || row >= rows.size) continue;
      T* to = operands.out<T>() + row * rows.inner;
      transform(rows.inner, to, math::Add{}, to, operands.in<T>(0) + i * rows.inner);
    }
  }};
}

Kernel bind_first_places(const Call& call) {
  using Use = std::pair<std::int32_t, std::int32_t>;  // an index, and its place
  const auto count = static_cast<std::int32_t>(call.output.size());
  const auto run = [=](const Operands& operands) {
    Use* uses = static_cast<Use*>(operands.scratch);
    for (std::int32_t i = 0; i < count; ++i) uses[i] = {operands.in<std::int32_t>(0)[i], i};
    std::sort(uses, uses + count);
    for (std::int32_t i = 0, first = 0; i < count; ++i) {
      if (uses[i].first != uses[first].first) first = i;
      operands.out<std::int32_t>()[uses[i].second] = uses[first].second;
    }
  };
  return {run, count * sizeof(Use)};
}

template <class T>
Kernel bind_print(const Call& call) {
  return {[printout = math::Printout(call), bytes = call.output.bytes()](const Operands& operands) {
    std::memcpy(operands.output, operands.inputs[0], bytes);
    printout.show(operands.in<T>(0), [](auto... arguments) {
      std::fprintf(stderr, math::Printout::kFormat, arguments...);
    });
  }};
}

template <class T>
Kernel bind_pick(const Call& call) {
  return {[axes = AroundAxis::last(call.inputs[0].shape)](const Operands& operands) {
    for (Index i = 0; i < axes.outer; ++i) {
      const Index j = operands.in<std::int32_t>(1)[i];
      operands.out<T>()[i] = j >= 0 && j < axes.size ? operands.in<T>(0)[i * axes.size + j] : 0;
    }
  }};
}

template <class T>
Kernel bind_place(const Call& call) {
  return {[axes = AroundAxis::last(call.output.shape)](const Operands& operands) {
    std::fill_n(operands.out<T>(), axes.outer * axes.size, T{0});
    for (Index i = 0; i < axes.outer; ++i) {
      const Index j = operands.in<std::int32_t>(1)[i];
      if (j >= 0 && j < axes.size) operands.out<T>()[i * axes.size + j] = operands.in<T>(0)[i];
    }
  }};
}

/// Fills the result with copies of the input.
Kernel bind_copies(const Call& call) {
  return {[bytes = call.inputs[0].bytes(), all = call.output.bytes()](const Operands& operands) {
    for (std::size_t at = 0; at < all; at += bytes)
      std::memcpy(operands.out<std::byte>() + at, operands.inputs[0], bytes);
  }};
}

}  // namespace

void add_movement_kernels(KernelTable& table) {
  table.add("sum_over_learners", "(f32) -> f32", bind_copies);
  table.add("gather_over_learners", "(A) -> A", bind_copies);
  table.add("copy", "(A) -> A", bind_copy);
  table.add("assign", "(inout A, A) -> void", bind_assign);
  table.add("slice", "(A) -> A", bind_slice);
  table.add("concat", "(A...) -> A", bind_concat);
  table.add("swap_axes", "(A) -> A", bind_swap_axes);
  table.add("gather", "(A, i32) -> A", bind_gather);
  table.add("scatter_add", "(T, i32) -> T", bind_scatter_add<float>, bind_scatter_add<double>);
  table.add("first_places", "(i32) -> i32", bind_first_places);
  table.add("print", "(T) -> T", bind_print<float>, bind_print<double>);
  table.add("repeat", "(T) -> T", bind_repeat<float>, bind_repeat<double>);
  table.add("pick", "(T, i32) -> T", bind_pick<float>, bind_pick<double>);
  table.add("place", "(T, i32) -> T", bind_place<float>, bind_place<double>);
}

}  // namespace troupe::cpu
