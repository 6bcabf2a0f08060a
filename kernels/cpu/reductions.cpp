#include <algorithm>

#include "module.h"
#include "sorting_math.h"

namespace troupe::cpu {
namespace {

/// The sum of `function` over a run, for a function that maps 0 to 0.
template <class T, class Function>
T sum_run(const T* from, Index size, Function function) {
  // Four independent sums hide the latency of an addition.
  constexpr Index kLanes = Lanes<T>::kCount;
  Vector<T> sums[4] = {Vector<T>(0), Vector<T>(0), Vector<T>(0), Vector<T>(0)};
  for (; size >= 4 * kLanes; size -= 4 * kLanes, from += 4 * kLanes) {
    for (Index v = 0; v < 4; ++v) sums[v] = sums[v] + function(Lanes<T>::load(from + v * kLanes));
  }
  Vector<T> total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for_each_vector<T>(size, [&](Index i, Index count) {
    total = total + function(Lanes<T>::load(from + i, count));
  });
  return Lanes<T>::sum(total);
}

template <class T>
T sum_row(const T* from, Index size) {
  if (size > 8) return sum_run(from, size, math::Identity{});
  T total = 0;
  for (Index i = 0; i < size; ++i) total += from[i];
  return total;
}

/// Sums the rows of a [rows, columns] matrix.
template <class T>
void sum_columns(const T* from, Index rows, Index columns, T* to) {
  constexpr Index kRowsInCache = 64;
  std::fill_n(to, columns, T{0});
  for (Index first = 0; first < rows; first += kRowsInCache) {
    const Index end = std::min(rows, first + kRowsInCache);
    for_each_vector<T>(columns, [&](Index column, Index count) {
      const auto at = [&](Index row) {
        return Lanes<T>::load(from + row * columns + column, count);
      };
      Vector<T> total(0);
      Index row = first;
      for (; row + 4 <= end; row += 4) {
        total = total + ((at(row) + at(row + 1)) + (at(row + 2) + at(row + 3)));
      }
      for (; row < end; ++row) total = total + at(row);
      Lanes<T>::store(to + column, Lanes<T>::load(to + column, count) + total, count);
    });
  }
}

template <class T>
Kernel bind_sum(const Call& call) {
  const AroundAxis axes(call.inputs[0].shape, call.attributes.integer("axis"));
  return {[=](const Operands& operands) {
    const T* from = operands.in<T>(0);
    T* to = operands.out<T>();
    if (axes.inner == 1) {
      return with_width(axes.size, [&](auto width) {
        for (Index i = 0; i < axes.outer; ++i) to[i] = sum_row(from + i * width, width);
      });
    }
    for (Index i = 0; i < axes.outer; ++i) {
      sum_columns(from + i * axes.size * axes.inner, axes.size, axes.inner, to + i * axes.inner);
    }
  }};
}

template <class T>
Kernel bind_sum_squares(const Call& call) {
  return {[size = call.inputs[0].size()](const Operands& operands) {
    *operands.out<T>() = sum_run(operands.in<T>(0), size, math::Square{});
  }};
}

template <class T>
Kernel bind_argmax(const Call& call) {
  return {[axes = AroundAxis::last(call.inputs[0].shape)](const Operands& operands) {
    for (Index i = 0; i < axes.outer; ++i) {
      const T* row = operands.in<T>(0) + i * axes.size;
      operands.out<std::int32_t>()[i] =
          static_cast<std::int32_t>(std::max_element(row, row + axes.size) - row);
    }
  }};
}

/// Rows are often two or three wide, so exp and log run over all rows at once.
template <class T>
Kernel bind_log_softmax(const Call& call) {
  const AroundAxis axes = AroundAxis::last(call.inputs[0].shape);
  const Index rows = axes.outer;
  const auto run = [=](const Operands& operands) {
    with_width(axes.size, [&](auto width) {
      const T* __restrict from = operands.in<T>(0);
      T* __restrict to = operands.out<T>();
      T* __restrict powers = static_cast<T*>(operands.scratch);
      T* totals = powers + rows * width;
      for (Index i = 0; i < rows; ++i) {
        T highest = from[i * width];
        for (Index j = 1; j < width; ++j) highest = math::Maximum{}(highest, from[i * width + j]);
        for (Index j = 0; j < width; ++j) to[i * width + j] = from[i * width + j] - highest;
      }
      transform(rows * width, powers, math::Exp{}, to);
      for (Index i = 0; i < rows; ++i) totals[i] = sum_row(powers + i * width, width);
      transform(rows, totals, math::Log{}, totals);
      for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < width; ++j) to[i * width + j] -= totals[i];
      }
    });
  };
  return {run, rows * (axes.size + 1) * sizeof(T)};
}

template <class T, bool kReverse>
Kernel bind_scan(const Call& call) {
  return {[axes = AroundAxis(call.output.shape, 0)](const Operands& operands) {
    for_each_vector<T>(axes.inner, [&](Index column, Index count) {
      Vector<T> total(0);
      for (Index t = 0; t < axes.size; ++t) {
        const Index at = (kReverse ? axes.size - 1 - t : t) * axes.inner + column;
        total = Lanes<T>::load(operands.in<T>(0) + at, count) +
                Lanes<T>::load(operands.in<T>(1) + at, count) * total;
        Lanes<T>::store(operands.out<T>() + at, total, count);
      }
    });
  }};
}

template <class T>
Kernel bind_spread(const Call& call) {
  return {[axes = AroundAxis::last(call.output.shape)](const Operands& operands) {
    for (Index at = 0; at < axes.outer * axes.size; at += axes.size) {
      math::spread(operands.in<T>(0) + at, operands.in<T>(1) + at, axes.size,
                   operands.out<T>() + at);
    }
  }};
}

template <class T, bool kGivesColumns>
Kernel bind_sort(const Call& call) {
  return {[axes = AroundAxis::last(call.output.shape)](const Operands& operands) {
    const auto width = static_cast<int>(axes.size);
    for (Index at = 0; at < axes.outer * width; at += width) {
      const math::PlaceInOrder<T> place{
          operands.in<T>(0) + at, kGivesColumns ? nullptr : operands.out<T>() + at,
          kGivesColumns ? operands.out<std::int32_t>() + at : nullptr, width};
      for (int i = 0; i < width; ++i) place(i);
    }
  }};
}

template <class T, bool kSlope>
Kernel bind_quantile_huber(const Call& call) {
  return {[axes = AroundAxis::last(call.output.shape),
           targets = call.inputs[1].shape[1]](const Operands& operands) {
    for (Index row = 0; row < axes.outer; ++row) {
      for_each_vector<T>(axes.size, [&](Index i, Index count) {
        const Vector<T> quantiles = Lanes<T>::load(operands.in<T>(0) + row * axes.size + i, count);
        const Vector<T> levels = Lanes<T>::load(operands.in<T>(2) + i, count);
        Vector<T> total(0);
        for (Index j = 0; j < targets; ++j)
          total = total + math::quantile_huber<kSlope>(
                              quantiles, Vector<T>(operands.in<T>(1)[row * targets + j]), levels);
        Lanes<T>::store(operands.out<T>() + row * axes.size + i, total / Vector<T>(targets), count);
      });
    }
  }};
}

}  // namespace

void add_reduction_kernels(KernelTable& table) {
  table.add("spread", "(T, T) -> T", bind_spread<float>, bind_spread<double>);
  table.add("sum", "(T) -> T", bind_sum<float>, bind_sum<double>);
  table.add("sum_squares", "(T) -> T", bind_sum_squares<float>, bind_sum_squares<double>);
  table.add("argmax", "(T) -> i32", bind_argmax<float>, bind_argmax<double>);
  table.add("log_softmax", "(T) -> T", bind_log_softmax<float>, bind_log_softmax<double>);
  table.add("reverse_scan", "(T, T) -> T", bind_scan<float, true>, bind_scan<double, true>);
  table.add("scan", "(T, T) -> T", bind_scan<float, false>, bind_scan<double, false>);
  table.add("sort", "(T) -> T", bind_sort<float, false>, bind_sort<double, false>);
  table.add("argsort", "(T) -> i32", bind_sort<float, true>, bind_sort<double, true>);
  table.add("quantile_huber", "(T, T, T) -> T", bind_quantile_huber<float, false>,
            bind_quantile_huber<double, false>);
  table.add("quantile_huber_slope", "(T, T, T) -> T", bind_quantile_huber<float, true>,
            bind_quantile_huber<double, true>);
}

}  // namespace troupe::cpu
