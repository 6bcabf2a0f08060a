#pragma once

#include <string>
#include <vector>

#include "trace.h"
#include "troupe/options.h"

namespace troupe {

/// The config's "optimizer" section. It adds its update to a graph: the gradients are clipped, and
/// an applier changes the variables and their slots in one pass over each contiguous range.
class Optimizer {
 public:
  struct Defaults {
    std::string type;
    double learning_rate;
    double clip_norm;
    bool learning_rate_falls = false;
  };

  Optimizer(const Options& options, const Defaults& defaults);

  const Schedule& learning_rate() const { return learning_rate_; }
  /// Whether to descend the sum of the loss over the batch, rather than its mean.
  bool sums_loss() const { return sums_loss_; }

  /// Adds to the current phase one update of `variables`, which are in layout order, from what the
  /// gradient buffer holds for them. Other variables and their slots are not touched. `name` tells
  /// apart the step counts of separate updates. Gives the gradient's norm before clipping.
  Expr apply(Trace& trace, const std::vector<const Variable*>& variables, Expr rate,
             const std::string& name) const;

 private:
  struct SlotKind {
    std::string name;
    float initial = 0;
  };

  void read_rule(const Options& options, const std::string& type);
  std::vector<Expr> adam_scalars(Trace& trace, Expr rate, const std::string& name) const;

  Schedule learning_rate_;
  double clip_norm_ = 0;
  bool clips_each_variable_ = false;
  bool sums_loss_ = false;

  std::string op_;
  Attributes attributes_;
  std::vector<SlotKind> slots_;
  double adam_epsilon_ = 0;
};

/// Adds a phase that clips those of the variables that have a bound, if there are any.
void clip_to_bounds(Trace& trace, const std::vector<const Variable*>& variables);

/// Adds an op to the current phase that moves each target weight towards its weight by `rate`.
void move_target_weights(Trace& trace, double rate);

}  // namespace troupe
