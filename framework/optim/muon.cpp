#include "muon.h"

#include <algorithm>
#include <cmath>

#include "troupe/ops.h"

namespace troupe {
namespace {

/// Five Newton-Schulz steps, which bring the singular values near 1.
Expr orthogonalized(Expr x) {
  const bool tall = x.size(0) > x.size(1);
  x = x / maximum(sqrt(sum_squares(x)), 1e-20);
  for (int step = 0; step < 5; ++step) {
    const Expr gram = matmul(x, x, tall, !tall);
    const Expr factor = -4.7750 * gram + 2.0315 * matmul(gram, gram);
    x = 3.4445 * x + (tall ? matmul(x, factor) : matmul(factor, x));
  }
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
