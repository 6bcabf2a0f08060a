// Recurrent layers over [steps * batch] rows, time-major. recurrent_math.h gives a row's layout.
#include <algorithm>

#include "module.h"
#include "product.h"
#include "recurrent_math.h"

namespace troupe::cpu {
namespace {

/// `fed` has the blocks that the hidden values feed, and `given` has all four.
template <class Cell, class T>
auto load_unit(const T* fed, const T* given, Index units, Vector<T> carried, Index count) {
  const auto block = [&](int number) {
    return Lanes<T>::load((number < Cell::kFedBlocks ? fed : given) + number * units, count);
  };
  return typename Cell::template Unit<Vector<T>>(block(0), block(1), block(2), block(3), carried);
}

template <class Cell, class T>
Kernel bind_recurrence(const Call& call) {
  const Index rows = call.inputs[0].shape[0];
  const Index units = call.inputs[1].shape[0];
  const Index batch = call.inputs[2].shape[0];
  const Index fed = Cell::kFedBlocks * units, width = Cell::kStateBlocks * units;
  const auto run = [=](const Operands& operands) {
    T* sums = static_cast<T*>(operands.scratch);
    T* before = sums + batch * fed;
    const T* state = operands.in<T>(2);
    for (Index row = 0; row < rows; row += batch) {
      const T* given = operands.in<T>(0) + row * 4 * units;
      for (Index b = 0; b < batch; ++b) {
        const bool reset = operands.in<T>(3)[row + b] != 0;
        reset ? std::fill_n(before + b * width, width, T{0})
              : std::copy_n(state + b * width, width, before + b * width);
        std::copy_n(given + b * 4 * units, fed, sums + b * fed);
      }
      multiply<T>({sums, batch, fed, units, nullptr, true}, Strided<T>::row_major(before, width),
                  Strided<T>::row_major(operands.in<T>(1), fed));
      T* after = operands.out<T>() + row * width;
      for (Index b = 0; b < batch; ++b) {
        for_each_vector<T>(units, [&](Index i, Index count) {
          const Index hidden = b * width + i, carried = hidden + width - units;
          const auto unit = load_unit<Cell>(sums + b * fed + i, given + b * 4 * units + i, units,
                                            Lanes<T>::load(before + carried, count), count);
          Lanes<T>::store(after + hidden, unit.hidden(), count);
          Lanes<T>::store(after + carried, unit.carried, count);
        });
      }
      state = after;
    }
  };
  return {run, batch * (fed + width) * sizeof(T)};
}

template <class Cell, class T>
Kernel bind_recurrence_gradient(const Call& call) {
  const Index rows = call.inputs[0].shape[0];
  const Index units = call.inputs[1].shape[0];
  const Index batch = call.attributes.integer("batch");
  const Index fed = Cell::kFedBlocks * units, width = Cell::kStateBlocks * units;
  const auto run = [=](const Operands& operands) {
    // What the later steps send back through the weights, and through the cell itself.
    T* to_hidden = static_cast<T*>(operands.scratch);
    T* to_carried = to_hidden + batch * units;
    T* weights = to_carried + batch * units;
    std::fill_n(to_hidden, 2 * batch * units, T{0});
    pack(weights, units, Strided<T>::row_major(operands.in<T>(1), fed).transposed(), fed, units);

    for (Index row = rows - batch; row >= 0; row -= batch) {
      for (Index b = 0; b < batch; ++b) {
        for_each_vector<T>(units, [&](Index i, Index count) {
          const auto load = [&](const T* from) { return Lanes<T>::load(from + i, count); };
          const T* sums = operands.in<T>(0) + (row + b) * 4 * units + i;
          const T* arriving = operands.in<T>(4) + (row + b) * width;
          const auto unit = load_unit<Cell>(
              sums, sums, units, load(operands.in<T>(2) + (row + b + 1) * width - units), count);
          Vector<T> carried = load(to_carried + b * units);
          if (Cell::kStateBlocks > 1) carried = load(arriving + units) + carried;
          const auto gradients =
              unit.backward(load(arriving) + load(to_hidden + b * units), carried);
          T* result = operands.out<T>() + (row + b) * 4 * units + i;
          for (int block = 0; block < 4; ++block)
            Lanes<T>::store(result + block * units, gradients.sums[block], count);
          Lanes<T>::store(to_carried + b * units + i, gradients.carried, count);
        });
      }
      if (row == 0) break;
      multiply<T>({to_hidden, batch, units, fed},
                  Strided<T>::row_major(operands.out<T>() + row * 4 * units, 4 * units),
                  Strided<T>::row_major(weights, units));
      for (Index b = 0; b < batch; ++b) {
        if (operands.in<T>(3)[row + b] == 0) continue;
        std::fill_n(to_hidden + b * units, units, T{0});
        std::fill_n(to_carried + b * units, units, T{0});
      }
    }
  };
  return {run, (2 * batch + fed) * units * sizeof(T)};
}

template <class Cell>
void add_cell(KernelTable& table) {
  table.add(Cell::kName, "(T, T, T, T) -> T", bind_recurrence<Cell, float>,
            bind_recurrence<Cell, double>);
  table.add(Cell::kGradientName, "(T, T, T, T, T) -> T", bind_recurrence_gradient<Cell, float>,
            bind_recurrence_gradient<Cell, double>);
}

}  // namespace

void add_recurrent_kernels(KernelTable& table) {
  add_cell<math::Lstm>(table);
  add_cell<math::Gru>(table);
}

}  // namespace troupe::cpu
