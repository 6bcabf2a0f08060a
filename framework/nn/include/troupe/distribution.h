#pragma once

#include <memory>
#include <vector>

#include "troupe/observations.h"
#include "troupe/options.h"

namespace troupe {

/// What actions are drawn from. It gives a trained policy its probabilities and its temperature.
/// Set `logits`, or `q_values`, or `mean` and `deviation`.
struct DistributionParameters {
  Expr logits, q_values;  ///< [rows, choices]. The framework applies the action mask.
  Expr mean, deviation;   ///< Of a Gaussian, [rows, parts]. The deviation may broadcast to that.
  bool squashed = false;  ///< Whether the action is the tanh of the Gaussian's sample.
};

/// A distribution over actions for each row of a batch. Actions are [rows, parts], and the parts
/// are independent; log-probabilities and entropies are [rows], summed over the parts.
class Distribution {
 public:
  virtual ~Distribution() = default;

  virtual Expr sample() const = 0;
  /// The most likely action.
  virtual Expr mode() const = 0;
  virtual Expr log_prob(Expr actions) const = 0;
  virtual Expr entropy() const = 0;
  virtual DistributionParameters parameters() const { return {}; }
};

/// An i32 choice among `counts[k]` for each part k. `logits` holds the parts side by side. Where
/// the `mask` of the same shape is 0 the probability is exactly 0; it may be empty.
std::unique_ptr<Distribution> categorical(Expr logits, const std::vector<std::int64_t>& counts,
                                          Expr mask = {});

/// `mean` is [rows, parts], and `log_std` broadcasts to it.
std::unique_ptr<Distribution> gaussian(Expr mean, Expr log_std);

/// The i32 [rows] index of the largest of `values`, [rows, choices], that the mask allows.
Expr best_choice(Expr values, Expr mask);

/// The probabilities, [rows, choices], of taking a random allowed choice with probability
/// `epsilon`, and the best choice otherwise. `epsilon` is one number, or [rows, 1].
Expr epsilon_greedy(Expr values, Expr epsilon, Expr mask);

struct SquashedSample {
  Expr action;    ///< [rows, parts], between -1 and 1.
  Expr log_prob;  ///< [rows]
};
/// The tanh of a Gaussian sample. Gradients flow through it to `mean` and `log_std`.
SquashedSample sample_squashed(Expr mean, Expr log_std);

/// The noise that explores continuous actions while acting. Each value is standard normal, but may
/// be correlated with those of the steps before.
class ExplorationNoise {
 public:
  /// White noise.
  ExplorationNoise() = default;
  /// Reads "noise".
  explicit ExplorationNoise(const Options& options);

  bool is_white() const { return persistences_.empty(); }
  /// Gives [envs, parts].
  Expr draw(const Observations& seen, std::int64_t parts) const;

 private:
  /// The noise is a sum of processes. Each keeps this share of its value from step to step.
  std::vector<double> persistences_;
};

}  // namespace troupe
