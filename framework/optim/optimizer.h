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
    double adam_epsilon = 1e-5;
  };

  Optimizer(const Options& options, const Defaults& defaults);

  const Schedule& learning_rate() const { return scopes_[0].learning_rate; }
  /// The step from which the rates of all scopes are 0 for good, or `INT64_MAX` if there is none.
  std::int64_t end_of_learning() const;
  /// Whether to descend the sum of the loss over the batch, rather than its mean.
  bool sums_loss() const { return sums_loss_; }

  /// A variable to change. The gradient buffer holds its gradient, unless it is sparse.
  struct Target {
    const Variable* variable;
    Expr rows, row_gradients;  ///< For a sparse one: i32 [n], which may repeat, and [n, ...].
  };
  using ScheduleValue = std::function<Expr(const Schedule&)>;

  /// Adds one update of `targets`, which are in layout order. Other variables and their slots are
  /// not touched, and a gradient that is not finite takes no step. `name` tells apart the step
  /// counts of separate updates. Gives the gradient's norm before clipping.
  Expr apply(Trace& trace, std::vector<Target> targets, const ScheduleValue& value_of,
             const std::string& name) const;
  /// Throws `Error` if the config has settings for a scope in which no trainable variable lies.
  void require_scopes_in(const Layout& layout) const;

 private:
  struct SlotKind {
    std::string name;
    float initial = 0;
  };
  /// The settings of the variables that are named "`name`/...", or of all others if it is empty.
  struct Scope {
    bool holds(const Variable& variable) const {
      return name.empty() || (variable.name + "/").starts_with(name + "/");
    }

    std::string name;
    Schedule learning_rate;
    double weight_decay;
  };

  void read_scopes(const Options& options, const Defaults& defaults, const std::string& type);
  const Scope& scope_of(const Variable& variable) const;
  bool takes_muon(const Variable& variable) const;
  void decay_weights(Trace& trace, const std::vector<Target>& targets,
                     const ScheduleValue& value_of) const;
  void read_rule(const Options& options, const Defaults& defaults, const std::string& type);
  /// Advances the rule's step count. The result gives the applier's scalars for a learning rate.
  std::function<std::vector<Expr>(Expr rate)> begin_step(Trace& trace,
                                                         const std::string& name) const;

  std::vector<Scope> scopes_;  ///< The first is for all variables.
  double clip_norm_ = 0;
  bool clips_each_variable_ = false;
  bool sums_loss_ = false;

  std::string op_;
  Attributes attributes_;
  std::vector<SlotKind> slots_;
  double adam_epsilon_ = 0;
  std::optional<double> muon_momentum_;
};

/// A large table that is only looked up becomes a sparse target, and is marked so in the layout.
Optimizer::Target target_of(Trace& trace, const Variable& variable, Expr gradient);

/// Adds a phase that clips those of the variables that have a bound, if there are any.
void clip_to_bounds(Trace& trace, const std::vector<Optimizer::Target>& targets);

/// Adds an op to the current phase that moves each target weight towards its weight by `rate`.
void move_target_weights(Trace& trace, double rate);

}  // namespace troupe
