// The cells of recurrent layers, written once for every device. A row of sums has four blocks of
// `units` values, and the hidden values before the step feed the first `kFedBlocks` of them. A row
// of state has `kStateBlocks`: the hidden values come first, and what the cell carries is last.
// The form with sums gives each row's state, and then its sums with what was fed to them.
#pragma once

#include "elementwise_math.h"

namespace troupe::math {

template <class V>
struct CellGradients {
  V sums[4];
  V carried;  ///< For what the cell took over from the step before.
};

/// The blocks are the input, forget, candidate and output gates.
struct Lstm {
  static constexpr const char* kName = "lstm";
  static constexpr const char* kWithSumsName = "lstm_with_sums";
  static constexpr const char* kGradientName = "lstm_grad";
  static constexpr int kFedBlocks = 4, kStateBlocks = 2;

  template <class V>
  struct Unit {
    constexpr Unit(V input_sum, V forget_sum, V candidate_sum, V output_sum, V cell_before)
        : input(Sigmoid{}(input_sum)),
          forget(Sigmoid{}(forget_sum)),
          candidate(tanh(candidate_sum)),
          output(Sigmoid{}(output_sum)),
          previous(cell_before),
          carried(forget * previous + input * candidate),
          squashed(tanh(carried)) {}

    constexpr V hidden() const { return output * squashed; }

    constexpr CellGradients<V> backward(V hidden_gradient, V cell_gradient) const {
      const V total = cell_gradient + TanhGrad{}(squashed, hidden_gradient * output);
      return {
          {SigmoidGrad{}(input, total * candidate), SigmoidGrad{}(forget, total * previous),
           TanhGrad{}(candidate, total * input), SigmoidGrad{}(output, hidden_gradient * squashed)},
          total * forget};
    }

    V input, forget, candidate, output, previous, carried, squashed;
  };
};

/// The blocks are the reset and update gates, then the state's share of the candidate, which the
/// reset gate scales, and then the input's share.
struct Gru {
  static constexpr const char* kName = "gru";
  static constexpr const char* kWithSumsName = "gru_with_sums";
  static constexpr const char* kGradientName = "gru_grad";
  static constexpr int kFedBlocks = 3, kStateBlocks = 1;

  template <class V>
  struct Unit {
    constexpr Unit(V reset_sum, V update_sum, V state_share, V input_share, V hidden_before)
        : reset(Sigmoid{}(reset_sum)),
          update(Sigmoid{}(update_sum)),
          recalled(state_share),
          candidate(tanh(input_share + reset * recalled)),
          previous(hidden_before),
          carried(candidate + update * (previous - candidate)) {}

    constexpr V hidden() const { return carried; }

    constexpr CellGradients<V> backward(V hidden_gradient, V carried_gradient) const {
      const V total = hidden_gradient + carried_gradient;
      const V inner = TanhGrad{}(candidate, total * (V(1) - update));
      return {{SigmoidGrad{}(reset, inner * recalled),
               SigmoidGrad{}(update, total * (previous - candidate)), inner * reset, inner},
              total * update};
    }

    V reset, update, recalled, candidate, previous, carried;
  };
};

}  // namespace troupe::math
