// Element-wise maths, written once for every device. `V` is a scalar or a vector of lanes; a
// vector type brings its own overloads of the functions below, found by argument-dependent lookup.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace troupe::math {

using std::abs;
using std::cos;
using std::exp;
using std::log;
using std::log1p;
using std::sin;
using std::sqrt;
using std::tanh;

template <class V>
constexpr V select(bool condition, V chosen, V otherwise) {
  return condition ? chosen : otherwise;
}

// Each struct is the op of its name. In a gradient, `y` is the forward result and `g` the gradient
// that arrives at it. The comparisons are arranged so that a NaN in `x` passes through.
// clang-format off
#define TROUPE_ELEMENTWISE(Type, op_name, parameters, expression) \
  struct Type {                                                   \
    static constexpr const char* kName = op_name;                 \
    template <class V>                                            \
    constexpr V operator() parameters const { return expression; } \
  }

TROUPE_ELEMENTWISE(Identity,    "identity",     (V x),           x);
TROUPE_ELEMENTWISE(Negate,      "negate",       (V x),           V(0) - x);
TROUPE_ELEMENTWISE(Abs,         "abs",          (V x),           abs(x));
TROUPE_ELEMENTWISE(Sign,        "sign",         (V x),           select(x < V(0), V(-1), V(1)));
TROUPE_ELEMENTWISE(Square,      "square",       (V x),           (x * x));
TROUPE_ELEMENTWISE(Sqrt,        "sqrt",         (V x),           sqrt(x));
TROUPE_ELEMENTWISE(Exp,         "exp",          (V x),           exp(x));
TROUPE_ELEMENTWISE(Log,         "log",          (V x),           log(x));
TROUPE_ELEMENTWISE(Sin,         "sin",          (V x),           sin(x));
TROUPE_ELEMENTWISE(Cos,         "cos",          (V x),           cos(x));
TROUPE_ELEMENTWISE(Tanh,        "tanh",         (V x),           tanh(x));
TROUPE_ELEMENTWISE(Sigmoid,     "sigmoid",      (V x),           V(1) / (V(1) + exp(V(0) - x)));
TROUPE_ELEMENTWISE(Relu,        "relu",         (V x),           select(x < V(0), V(0), x));
TROUPE_ELEMENTWISE(Elu,         "elu",          (V x),           select(x < V(0), exp(x) - V(1), x));
TROUPE_ELEMENTWISE(Softplus,    "softplus",     (V x),           Relu{}(x) + log1p(exp(V(0) - abs(x))));
TROUPE_ELEMENTWISE(Add,         "add",          (V x, V z),      x + z);
TROUPE_ELEMENTWISE(Subtract,    "subtract",     (V x, V z),      x - z);
TROUPE_ELEMENTWISE(Multiply,    "multiply",     (V x, V z),      (x * z));
TROUPE_ELEMENTWISE(Divide,      "divide",       (V x, V z),      x / z);
TROUPE_ELEMENTWISE(Minimum,     "minimum",      (V x, V z),      select(z < x, z, x));
TROUPE_ELEMENTWISE(Maximum,     "maximum",      (V x, V z),      select(x < z, z, x));
TROUPE_ELEMENTWISE(Less,        "less",         (V x, V z),      select(x < z, V(1), V(0)));
TROUPE_ELEMENTWISE(TanhGrad,    "tanh_grad",    (V y, V g),      (g * (V(1) - y * y)));
TROUPE_ELEMENTWISE(SigmoidGrad, "sigmoid_grad", (V y, V g),      (g * y * (V(1) - y)));
TROUPE_ELEMENTWISE(ReluGrad,    "relu_grad",    (V y, V g),      select(V(0) < y, g, V(0)));
TROUPE_ELEMENTWISE(EluGrad,     "elu_grad",     (V y, V g),      select(y < V(0), (y + V(1)) * g, g));
TROUPE_ELEMENTWISE(Where,       "where",        (V c, V x, V z), select(V(0) < abs(c), x, z));

#undef TROUPE_ELEMENTWISE
// clang-format on

template <class... Functions>
struct List {};

using UnaryOps =
    List<Negate, Abs, Sign, Square, Sqrt, Exp, Log, Sin, Cos, Tanh, Sigmoid, Relu, Elu, Softplus>;
using TwoOperandOps = List<Add, Subtract, Multiply, Divide, Minimum, Maximum, Less, TanhGrad,
                           SigmoidGrad, ReluGrad, EluGrad>;
/// What `dense` and `conv2d` can apply to their result.
using Activations = List<Identity, Tanh, Sigmoid, Relu, Elu>;

/// In [0, 1), from the lowest 24 bits.
constexpr float unit_interval(std::uint64_t bits) {
  return static_cast<float>(static_cast<std::int32_t>(bits & 0xffffff)) * 0x1p-24F;
}

/// A standard normal number from two uniform ones, of which `level` must not be 0.
template <class V>
constexpr V box_muller(V level, V turn) {
  return sqrt(V(-2) * log(level)) * cos(V(2 * std::numbers::pi) * turn);
}

/// The index that a uniform draw falls on. Never one whose probability is 0, wherever rounding
/// leaves the running total.
template <class T>
constexpr std::int32_t choose(const T* probabilities, std::int64_t count, T draw) {
  T total = 0;
  std::int32_t chosen = 0;
  for (std::int32_t j = 0; j < count; ++j) {
    chosen = (probabilities[j] > 0) & (total <= draw) ? j : chosen;  // no branch to mispredict
    total += probabilities[j];
  }
  return chosen;
}

/// One row of the op `spread`. A place that is NaN makes the first result NaN.
template <class T>
constexpr void spread(const T* masses, const T* places, std::int64_t count, T* to) {
  for (std::int64_t j = 0; j < count; ++j) to[j] = 0;
  for (std::int64_t j = 0; j < count; ++j) {
    const T place = Minimum{}(Relu{}(places[j]), static_cast<T>(count - 1));
    const auto below = place > 0 ? static_cast<std::int64_t>(place) : 0;
    const T upper_share = place - static_cast<T>(below);
    to[below] += masses[j] * (1 - upper_share);
    if (upper_share > 0) to[below + 1] += masses[j] * upper_share;
  }
}

/// The op `quantile_huber` for one quantile and one target, or its slope in the quantile.
template <bool kSlope, class V>
constexpr V quantile_huber(V quantile, V target, V level) {
  const V error = target - quantile;
  const V weight = select(error < V(0), V(1) - level, level);
  const V held = Minimum{}(Maximum{}(error, V(-1)), V(1));
  return weight * (kSlope ? V(0) - held : held * (error - V(0.5) * held));
}

}  // namespace troupe::math
