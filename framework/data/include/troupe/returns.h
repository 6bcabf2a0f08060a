// Targets and advantages. Every argument and result is [rows], and no gradient flows through them.
// `next_values` is what `Update::at_next_step` gives: 0 after a terminal step, and the value of the
// final observation after a truncated one.
#pragma once

#include "troupe/batch.h"
#include "troupe/options.h"

namespace troupe {

struct Estimates {
  Expr targets;  ///< The regression targets of the value function.
  Expr advantages;
};

/// Generalised advantage estimation (Schulman et al. 2016). With a `lambda` of 1 the targets are
/// n-step returns, bootstrapped at the end of the rollout.
Estimates generalized_advantages(const Batch& batch, Expr values, Expr next_values, double gamma,
                                 double lambda);

struct VTrace {
  double gamma = 0.99;
  double lambda = 1;
  double rho_clip = 1;    ///< Limits the importance ratio in each error, and in the advantages.
  double trace_clip = 1;  ///< Limits the ratio where errors pass back to earlier steps.
};

/// V-trace (Espeholt et al. 2018). `log_probs` are of the batch's actions under the learner's
/// policy.
Estimates vtrace(const Batch& batch, Expr log_probs, Expr values, Expr next_values,
                 const VTrace& settings);

/// Returns a value for each row, whose mean estimates the KL divergence from the policy that acted
/// to the one that gave `log_probs`.
Expr approximate_kl(const Batch& batch, Expr log_probs);

/// The share of the targets' variance that the values explain, as a scalar from -1 to 1. It is 0 if
/// the targets differ by no more than rounding.
Expr explained_variance(Expr values, Expr targets);

/// Shifts and scales to a mean of 0 and a standard deviation of 1. All-equal values become 0.
Expr standardize(Expr values);

/// Half the square of an error of up to 1, and linear beyond. Gradients do flow through this.
Expr huber(Expr errors);

/// Evenly spaced values, over which a network gives the distribution of the return as logits,
/// [..., count] (Bellemare et al. 2017). Gradients flow through those logits.
struct ReturnAtoms {
  /// Reads "atoms", "min_return" and "max_return". If `defaults` is `normalized` and the config
  /// gives no bound, the result spans the normalised returns instead, whatever their units.
  static ReturnAtoms read(const Options& options, const ReturnAtoms& defaults);

  /// The expected return. The result lacks the last axis of `logits`.
  Expr expectation(Expr logits) const;
  /// The cross-entropy, [rows], from the distribution of reward + discount x the next return.
  Expr loss(Expr logits, const Transitions& transitions, Expr next_logits) const;

  std::int64_t count;
  double low, high;
  bool normalized = false;  ///< Whether the agent must then ask for normalised rewards.
};

}  // namespace troupe
