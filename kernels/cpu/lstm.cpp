// An LSTM over [steps * batch] rows, time-major. A row of sums holds the input, forget, candidate
// and output gates side by side; a row of state holds the hidden values, then the cell.
#include <algorithm>

#include "module.h"
#include "product.h"

namespace troupe::cpu {
namespace {

template <class T>
math::LstmUnit<Vector<T>> load_unit(const T* sums, Index units, Vector<T> cell, Index count) {
  return {Lanes<T>::load(sums, count), Lanes<T>::load(sums + units, count),
          Lanes<T>::load(sums + 2 * units, count), Lanes<T>::load(sums + 3 * units, count), cell};
}

template <class T>
Kernel bind_lstm(const Call& call) {
  const Index rows = call.inputs[0].shape[0];
  const Index units = call.inputs[1].shape[0];
  const Index batch = call.inputs[2].shape[0];
  const auto run = [=](const Operands& operands) {
    T* sums = static_cast<T*>(operands.scratch);
    T* before = sums + batch * 4 * units;
    const T* state = operands.in<T>(2);
    for (Index row = 0; row < rows; row += batch) {
      for (Index b = 0; b < batch; ++b) {
        T* to = before + b * 2 * units;
        const bool reset = operands.in<T>(3)[row + b] != 0;
        reset ? std::fill_n(to, 2 * units, T{0})
              : std::copy_n(state + b * 2 * units, 2 * units, to);
      }
      std::copy_n(operands.in<T>(0) + row * 4 * units, batch * 4 * units, sums);
      multiply<T>({sums, batch, 4 * units, units, nullptr, true},
                  Strided<T>::row_major(before, 2 * units),
                  Strided<T>::row_major(operands.in<T>(1), 4 * units));
      T* after = operands.out<T>() + row * 2 * units;
      for (Index b = 0; b < batch; ++b) {
        for_each_vector<T>(units, [&](Index i, Index count) {
          const Index hidden = b * 2 * units + i;
          const auto unit = load_unit(sums + b * 4 * units + i, units,
                                      Lanes<T>::load(before + hidden + units, count), count);
          Lanes<T>::store(after + hidden, unit.hidden(), count);
          Lanes<T>::store(after + hidden + units, unit.cell, count);
        });
      }
      state = after;
    }
  };
  return {run, batch * 6 * units * sizeof(T)};
}

template <class T>
Kernel bind_lstm_gradient(const Call& call) {
  const Index rows = call.inputs[0].shape[0];
  const Index units = call.inputs[1].shape[0];
  const Index batch = call.attributes.integer("batch");
  const auto run = [=](const Operands& operands) {
    // What the later steps send back to the hidden values and to the cell.
    T* to_hidden = static_cast<T*>(operands.scratch);
    T* to_cell = to_hidden + batch * units;
    T* weights = to_cell + batch * units;
    std::fill_n(to_hidden, 2 * batch * units, T{0});
    pack(weights, units, Strided<T>::row_major(operands.in<T>(1), 4 * units).transposed(),
         4 * units, units);

    for (Index row = rows - batch; row >= 0; row -= batch) {
      for (Index b = 0; b < batch; ++b) {
        for_each_vector<T>(units, [&](Index i, Index count) {
          const auto load = [&](const T* from) { return Lanes<T>::load(from + i, count); };
          const T* arriving = operands.in<T>(4) + (row + b) * 2 * units;
          const auto unit = load_unit(operands.in<T>(0) + (row + b) * 4 * units + i, units,
                                      load(operands.in<T>(2) + ((row + b) * 2 + 1) * units), count);
          const auto gradients = unit.backward(load(arriving) + load(to_hidden + b * units),
                                               load(arriving + units) + load(to_cell + b * units));
          T* result = operands.out<T>() + (row + b) * 4 * units + i;
          Lanes<T>::store(result, gradients.input_sum, count);
          Lanes<T>::store(result + units, gradients.forget_sum, count);
          Lanes<T>::store(result + 2 * units, gradients.candidate_sum, count);
          Lanes<T>::store(result + 3 * units, gradients.output_sum, count);
          Lanes<T>::store(to_cell + b * units + i, gradients.cell_before, count);
        });
      }
      if (row == 0) break;
      multiply<T>({to_hidden, batch, units, 4 * units},
                  Strided<T>::row_major(operands.out<T>() + row * 4 * units, 4 * units),
                  Strided<T>::row_major(weights, units));
      for (Index b = 0; b < batch; ++b) {
        if (operands.in<T>(3)[row + b] == 0) continue;
        std::fill_n(to_hidden + b * units, units, T{0});
        std::fill_n(to_cell + b * units, units, T{0});
      }
    }
  };
  return {run, (2 * batch + 4 * units) * units * sizeof(T)};
}

}  // namespace

void add_lstm_kernels(KernelTable& table) {
  table.add("lstm", "(T, T, T, T) -> T", bind_lstm<float>, bind_lstm<double>);
  table.add("lstm_grad", "(T, T, T, T, T) -> T", bind_lstm_gradient<float>,
            bind_lstm_gradient<double>);
}

}  // namespace troupe::cpu
