#include "troupe/returns.h"

#include <algorithm>

#include "troupe/ops.h"

namespace troupe {
namespace {

/// 1 where the next row of the same environment belongs to the same episode.
Expr continues(const Batch& batch) { return 1 - maximum(batch.terminated, batch.truncated); }

/// y[t] = errors[t] + factors[t] * y[t + 1], for each environment.
Expr accumulate_backwards(const Batch& batch, Expr errors, Expr factors) {
  const Shape by_time{batch.steps, batch.envs};
  return reshape(reverse_scan(reshape(errors, by_time), reshape(factors, by_time)), {-1});
}

Expr td_errors(const Batch& batch, Expr values, Expr next_values, double gamma) {
  return stop_gradient(batch.rewards + gamma * next_values - values);
}

}  // namespace

Estimates generalized_advantages(const Batch& batch, Expr values, Expr next_values, double gamma,
                                 double lambda) {
  const Expr advantages = accumulate_backwards(batch, td_errors(batch, values, next_values, gamma),
                                               gamma * lambda * continues(batch));
  return {stop_gradient(values) + advantages, advantages};
}

Estimates vtrace(const Batch& batch, Expr log_probs, Expr values, Expr next_values,
                 const VTrace& settings) {
  const Expr ratios = stop_gradient(exp(log_probs - batch.log_probs));
  const Expr rhos = minimum(ratios, settings.rho_clip);
  const Expr traces = settings.lambda * minimum(ratios, settings.trace_clip);
  const Expr discounts = settings.gamma * continues(batch);
  const Expr errors = td_errors(batch, values, next_values, settings.gamma);
  const Expr corrections = accumulate_backwards(batch, rhos * errors, discounts * traces);

  // The advantage looks ahead to the next target, which is the next value plus its correction.
  std::vector<Expr> later{values.graph().constant({values.dtype(), {batch.envs}}, {0})};
  if (batch.steps > 1) {
    later.insert(later.begin(), slice(corrections, 0, batch.envs, (batch.steps - 1) * batch.envs));
  }
  return {stop_gradient(values) + corrections, rhos * (errors + discounts * concat(later, 0))};
}

Expr approximate_kl(const Batch& batch, Expr log_probs) {
  const Expr log_ratios = stop_gradient(log_probs - batch.log_probs);
  return exp(log_ratios) - 1 - log_ratios;
}

Expr standardize(Expr values) {
  // Measuring from the first value makes equal values cancel exactly, whatever their size.
  const Expr shifted = stop_gradient(values - slice(values, 0, 0, 1));
  const Expr centered = shifted - mean(shifted);
  const auto degrees = static_cast<double>(std::max<std::int64_t>(values.size() - 1, 1));
  return centered / (sqrt(sum_squares(centered) / degrees) + 1e-8);
}

}  // namespace troupe
