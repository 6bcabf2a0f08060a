// The update rules of the optimizers for one element, written once for every device.
#pragma once

#include "elementwise_math.h"
#include "troupe/op.h"

namespace troupe::math {

/// TensorFlow's form: epsilon inside the root, and the rate inside the momentum.
/// PyTorch's form: both outside.
struct RmsProp {
  explicit RmsProp(const Attributes& attributes)
      : forgetting(1 - attributes.number("decay")),
        momentum_decay(attributes.number("momentum")),
        epsilon(attributes.number("epsilon")),
        pytorch(attributes.text("form") == "pytorch") {}

  template <class V>
  constexpr void operator()(V rate, V gradient, V& weight, V& rms, V& momentum) const {
    rms = rms + V(forgetting) * (gradient * gradient - rms);
    descend(rate, gradient, rms, weight, momentum);
  }

  /// The centred form divides by the variance, which rounding must not take below zero.
  template <class V>
  constexpr void operator()(V rate, V gradient, V& weight, V& rms, V& momentum, V& mean) const {
    rms = rms + V(forgetting) * (gradient * gradient - rms);
    mean = mean + V(forgetting) * (gradient - mean);
    descend(rate, gradient, Relu{}(rms - mean * mean), weight, momentum);
  }

  template <class V>
  constexpr void descend(V rate, V gradient, V spread, V& weight, V& momentum) const {
    if (pytorch) {
      momentum = V(momentum_decay) * momentum + gradient / (sqrt(spread) + V(epsilon));
      weight = weight - rate * momentum;
    } else {
      momentum = V(momentum_decay) * momentum + rate * gradient / sqrt(spread + V(epsilon));
      weight = weight - momentum;
    }
  }

  double forgetting, momentum_decay, epsilon;
  bool pytorch;
};

/// The caller folds both bias corrections into `rate` and `epsilon`.
struct Adam {
  explicit Adam(const Attributes& attributes)
      : first_forgetting(1 - attributes.number("beta1")),
        second_forgetting(1 - attributes.number("beta2")) {}

  template <class V>
  constexpr void operator()(V rate, V epsilon, V gradient, V& weight, V& rms, V& momentum) const {
    momentum = momentum + V(first_forgetting) * (gradient - momentum);
    rms = rms + V(second_forgetting) * (gradient * gradient - rms);
    weight = weight - rate * momentum / (sqrt(rms) + epsilon);
  }

  double first_forgetting, second_forgetting;
};

struct Sgd {
  explicit Sgd(const Attributes& attributes) : momentum_decay(attributes.number("momentum")) {}

  template <class V>
  constexpr void operator()(V rate, V gradient, V& weight, V& momentum) const {
    momentum = V(momentum_decay) * momentum + gradient;
    weight = weight - rate * momentum;
  }

  double momentum_decay;
};

/// Its "gradient" is the weight that the target follows.
struct MoveTarget {
  explicit MoveTarget(const Attributes& /*attributes*/) {}

  template <class V>
  constexpr void operator()(V rate, V weight, V& target) const {
    target = target + rate * (weight - target);
  }
};

/// A gradient that is not finite has NaN for its scale. It changes nothing, so the weights that led
/// to it can still be examined.
constexpr bool takes_step(float scale) { return scale >= 0; }

/// Calls `visit<Rule, tensors that it changes, scalars>(op, signature of its kernels)` for each
/// applier. An optimizer's has a form for whole variables, and one for some rows.
template <class Visit>
void for_each_applier(Visit visit) {
  const auto both = [&]<class Rule, int kState, int kScalars>(const std::string& op) {
    std::string inputs = "(";
    for (int i = 0; i < kState; ++i) inputs += "inout f32, ";
    for (int i = 0; i <= kScalars; ++i) inputs += "f32, ";
    visit.template operator()<Rule, kState, kScalars>(op, inputs + "f32) -> void");
    visit.template operator()<Rule, kState, kScalars>(op + "_to_rows",
                                                      inputs + "f32, i32) -> void");
  };
  both.template operator()<Sgd, 2, 1>("apply_sgd");
  both.template operator()<RmsProp, 3, 1>("apply_rmsprop");
  both.template operator()<RmsProp, 4, 1>("apply_centered_rmsprop");
  both.template operator()<Adam, 3, 2>("apply_adam");
  visit.template operator()<MoveTarget, 1, 1>("apply_target_move",
                                              "(inout f32, f32, f32, f32) -> void");
}

}  // namespace troupe::math
