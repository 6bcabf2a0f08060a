#include "troupe/returns.h"

#include <algorithm>
#include <cmath>

#include "moments.h"
#include "special_options.h"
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

Expr atom_values(const ReturnAtoms& atoms, Graph& graph) {
  std::vector<double> values(atoms.count);
  for (std::int64_t i = 0; i < atoms.count; ++i) {
    values[i] = std::lerp(atoms.low, atoms.high,
                          static_cast<double>(i) / static_cast<double>(atoms.count - 1));
  }
  return graph.constant({DType::f32, {atoms.count}}, values);
}

/// Measuring from the first value makes equal values cancel exactly, whatever their size.
Expr center(Expr values, Expr among) {
  const auto shifted = [&](Expr x) { return stop_gradient(x - slice(among, 0, 0, 1)); };
  return shifted(values) - mean(shifted(among));
}

Expr center(Expr values) { return center(values, values); }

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

Expr explained_variance(Expr values, Expr targets) {
  const Expr all = sum_squares(center(targets));
  const Expr left = sum_squares(center(targets - values));
  const Expr varied = less(1e-10 * sum_squares(stop_gradient(targets)), all);
  return where(varied, 1 - minimum(left, 2 * all) / all, 0);
}

Expr standardize(Expr values) {
  const Expr own = stop_gradient(values), all = own.graph().of_all_learners(own);
  const auto degrees = static_cast<double>(std::max<std::int64_t>(all.size() - 1, 1));
  return center(own, all) / (sqrt(sum_squares(center(all)) / degrees) + 1e-8);
}

Expr huber(Expr errors) {
  const Expr within = minimum(abs(errors), 1);
  return within * (abs(errors) - within / 2);
}

ReturnAtoms ReturnAtoms::read(const Options& options, const ReturnAtoms& defaults) {
  const bool follows = defaults.normalized && peek(options, "min_return") == nullptr &&
                       peek(options, "max_return") == nullptr;
  // Normalised returns have either sign, and many tasks use only one.
  ReturnAtoms atoms =
      follows ? ReturnAtoms{2 * defaults.count - 1, -kLargestReturn, kLargestReturn, true}
              : ReturnAtoms{defaults.count, defaults.low, defaults.high};
  const auto read_bound = [&](const char* name, double& bound, const std::string& help) {
    constexpr Range kRange{-1e9, 1e9};
    if (follows) {
      options.optional_number(name, kRange, help + "; by default it follows the run's");
    } else {
      bound = options.number(name, bound, kRange, help);
    }
  };
  read_bound("min_return", atoms.low, "the lowest discounted return");
  read_bound("max_return", atoms.high, "the highest discounted return");
  atoms.count =
      options.integer("atoms", atoms.count, {2, 1000}, "how many values a return can take");
  if (atoms.high <= atoms.low) options.refuse("max_return", "must be above min_return");
  return atoms;
}

Expr ReturnAtoms::expectation(Expr logits) const {
  return sum(exp(log_softmax(logits)) * atom_values(*this, logits.graph()), -1);
}

Expr ReturnAtoms::loss(Expr logits, const Transitions& transitions, Expr next_logits) const {
  const Expr values = broadcast_to(atom_values(*this, logits.graph()), logits.shape());
  const Expr moved =
      reshape(transitions.rewards, {-1, 1}) + reshape(transitions.discounts, {-1, 1}) * values;
  const Expr places = (moved - low) * (static_cast<double>(count - 1) / (high - low));
  const Expr target = stop_gradient(spread(exp(log_softmax(next_logits)), places));
  return -sum(target * log_softmax(logits), -1);
}

}  // namespace troupe
