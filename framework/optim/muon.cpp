#include "muon.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "troupe/ops.h"

namespace troupe {
namespace {

/// Newton-Schulz steps, each of which multiplies `x` by a polynomial of its Gram matrix. That
/// matrix is carried from step to step, so only two products have the longer side of `x`.
Expr after_steps(Expr x, int steps) {
  const bool tall = x.size(0) > x.size(1);
  const std::int64_t side = std::min(x.size(0), x.size(1));
  std::vector<double> indices(side);
  std::iota(indices.begin(), indices.end(), 0);
  const Expr identity = one_hot(x.graph().constant({DType::i32, {side}}, indices), side);
  const auto polynomial = [&](Expr gram) {
    return 3.4445 * identity - 4.7750 * gram + 2.0315 * matmul(gram, gram);
  };
  Expr gram = matmul(x, x, tall, !tall);
  Expr factor = polynomial(gram);
  Expr total = factor;
  for (int step = 1; step < steps; ++step) {
    gram = matmul(factor, matmul(gram, factor));
    factor = polynomial(gram);
    total = matmul(total, factor);
  }
  return tall ? matmul(x, total) : matmul(total, x);
}

/// Five steps bring the singular values near 1. Rounding errors grow twelvefold with each step that
/// a Gram matrix is carried, so that is for three at most. It saves nothing if `x` is near square.
Expr orthogonalized(Expr x) {
  // The steps diverge if the norm is taken too low, and the squares of elements under 1e-19 are
  // lost from it. This floor is far above what those can add up to.
  constexpr double kLeastNorm = 1e-12;
  x = x / maximum(sqrt(sum_squares(x)), kLeastNorm);
  const auto [shorter, longer] = std::ranges::minmax(x.shape());
  if (longer >= 2 * shorter) return after_steps(after_steps(x, 2), 3);
  for (int step = 0; step < 5; ++step) x = after_steps(x, 1);
  return x;
}

}  // namespace

void apply_muon(Trace& trace, const Variable& variable, double momentum, Expr scale, Expr rate) {
  const Shape shape{variable.type().size() / variable.shape.back(), variable.shape.back()};
  const auto state = [&](const std::string& buffer) {
    return trace.state(buffer, variable.offset, shape);
  };
  const auto set = [&](const std::string& buffer, Expr value) {
    trace.assign(state(buffer), where(less(-1, scale), value, state(buffer)));
  };
  const std::string slot = trace.layout().slot(variable, "momentum", 0).kind;
  const Expr gradient = scale * state(Layout::kGradients);
  const Expr average = momentum * state(slot) + gradient;
  const double size = 0.2 * std::sqrt(static_cast<double>(std::ranges::max(shape)));
  set(slot, average);
  set(Layout::kWeights,
      state(Layout::kWeights) - size * rate * orthogonalized(gradient + momentum * average));
}

}  // namespace troupe
