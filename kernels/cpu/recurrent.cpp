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

/// Sequences do not depend on each other, so threads take whole ones and never wait between steps.
template <class Cell, class T>
class Recurrence {
 public:
  Recurrence(const Call& call, Index batch)
      : rows_(call.inputs[0].shape[0]),
        batch_(batch),
        units_(call.inputs[1].shape[0]),
        fed_(Cell::kFedBlocks * units_),
        width_(Cell::kStateBlocks * units_),
        out_width_(call.output.shape[1]) {}

  Kernel forward() const {
    const Index packed = rows_ > batch_ ? Panels<T>::size(units_, fed_) : 0;
    const auto run = [*this, packed](const Operands& operands) {
      T* scratch = static_cast<T*>(operands.scratch);
      const auto with = [&](const auto& weights) {
        for_each_group([&](Index first, Index count) {
          advance(operands, weights, first, count, scratch + packed + first * (fed_ + width_));
        });
      };
      const auto weights = Strided<T>::row_major(operands.in<T>(1), fed_);
      packed > 0 ? with(Panels<T>::of(weights, units_, fed_, scratch)) : with(weights);
    };
    return {run, (packed + batch_ * (fed_ + width_)) * sizeof(T)};
  }

  Kernel backward() const {
    const Index packed = Panels<T>::size(fed_, units_);
    const auto run = [*this, packed](const Operands& operands) {
      T* scratch = static_cast<T*>(operands.scratch);
      const auto weights = Panels<T>::of(
          Strided<T>::row_major(operands.in<T>(1), fed_).transposed(), fed_, units_, scratch);
      for_each_group([&](Index first, Index count) {
        send_back(operands, weights, first, count, scratch + packed + 2 * first * units_);
      });
    };
    return {run, (packed + 2 * batch_ * units_) * sizeof(T)};
  }

 private:
  /// Calls `body(first sequence, count)`. With few sequences, a product would wait for its weights.
  template <class Body>
  void for_each_group(Body body) const {
    const Index groups = std::max<Index>(batch_ / 8, 1);
    in_parallel(groups, rows_ * units_ * fed_, [&](Index group, Index end) {
      const Index first = batch_ * group / groups;
      body(first, batch_ * end / groups - first);
    });
  }

  template <class Weights>
  void advance(const Operands& operands, const Weights& weights, Index first, Index count,
               T* scratch) const {
    const Index units = units_, fed = fed_, width = width_, out_width = out_width_;
    T* sums = scratch;
    T* before = sums + count * fed;
    const T* state = operands.in<T>(2) + first * width;
    for (Index row = first, stride = width; row < rows_; row += batch_, stride = out_width) {
      const T* given = operands.in<T>(0) + row * 4 * units;
      for (Index b = 0; b < count; ++b) {
        const bool reset = operands.in<T>(3)[row + b] != 0;
        reset ? std::fill_n(before + b * width, width, T{0})
              : std::copy_n(state + b * stride, width, before + b * width);
        std::copy_n(given + b * 4 * units, fed, sums + b * fed);
      }
      multiply<T>({sums, count, fed, units, nullptr, true}, Strided<T>::row_major(before, width),
                  weights);
      T* after = operands.out<T>() + row * out_width;
      for (Index b = 0; b < count; ++b) {
        T* hidden = after + b * out_width;
        for_each_vector<T>(units, [&](Index i, Index lanes) {
          const Index carried = width - units + i;
          const auto unit =
              load_unit<Cell>(sums + b * fed + i, given + b * 4 * units + i, units,
                              Lanes<T>::load(before + b * width + carried, lanes), lanes);
          Lanes<T>::store(hidden + i, unit.hidden(), lanes);
          Lanes<T>::store(hidden + carried, unit.carried, lanes);
        });
        if (out_width == width) continue;
        std::copy_n(given + b * 4 * units + fed, 4 * units - fed,
                    std::copy_n(sums + b * fed, fed, hidden + width));
      }
      state = after;
    }
  }

  void send_back(const Operands& operands, const Panels<T>& weights, Index first, Index count,
                 T* scratch) const {
    const Index units = units_, width = width_;
    // What the later steps send back through the weights, and through the cell itself.
    T* to_hidden = scratch;
    T* to_carried = to_hidden + count * units;
    std::fill_n(to_hidden, 2 * count * units, T{0});
    for (Index row = rows_ - batch_ + first;; row -= batch_) {
      for (Index b = 0; b < count; ++b) {
        for_each_vector<T>(units, [&](Index i, Index lanes) {
          const auto load = [&](const T* from) { return Lanes<T>::load(from + i, lanes); };
          const T* sums = operands.in<T>(0) + (row + b) * 4 * units + i;
          const T* arriving = operands.in<T>(4) + (row + b) * width;
          const auto unit = load_unit<Cell>(
              sums, sums, units, load(operands.in<T>(2) + (row + b + 1) * width - units), lanes);
          Vector<T> carried = load(to_carried + b * units);
          if (Cell::kStateBlocks > 1) carried = load(arriving + units) + carried;
          const auto gradients =
              unit.backward(load(arriving) + load(to_hidden + b * units), carried);
          T* result = operands.out<T>() + (row + b) * 4 * units + i;
          for (int block = 0; block < 4; ++block)
            Lanes<T>::store(result + block * units, gradients.sums[block], lanes);
          Lanes<T>::store(to_carried + b * units + i, gradients.carried, lanes);
        });
      }
      if (row == first) return;
      multiply<T>({to_hidden, count, units, fed_},
                  Strided<T>::row_major(operands.out<T>() + row * 4 * units, 4 * units), weights);
      for (Index b = 0; b < count; ++b) {
        if (operands.in<T>(3)[row + b] == 0) continue;
        std::fill_n(to_hidden + b * units, units, T{0});
        std::fill_n(to_carried + b * units, units, T{0});
      }
    }
  }

  Index rows_, batch_, units_, fed_, width_, out_width_;
};

template <class Cell, class T>
Kernel bind_recurrence(const Call& call) {
  return Recurrence<Cell, T>(call, call.inputs[2].shape[0]).forward();
}

template <class Cell, class T>
Kernel bind_recurrence_gradient(const Call& call) {
  return Recurrence<Cell, T>(call, call.attributes.integer("batch")).backward();
}

template <class Cell>
void add_cell(KernelTable& table) {
  for (const char* name : {Cell::kName, Cell::kWithSumsName})
    table.add(name, "(T, T, T, T) -> T", bind_recurrence<Cell, float>,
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
