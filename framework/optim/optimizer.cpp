#include "optimizer.h"

#include "change_rules.h"
#include "special_options.h"
#include "troupe/layers.h"
#include "troupe/ops.h"

namespace troupe {
namespace {

constexpr Range kDecay{0, 0.999999};
constexpr Range kEpsilon{1e-20, 1e6};

/// A run of floats at the same place in every flat buffer. The padding between variables has a
/// gradient of zero, so it can be swept along.
struct Span {
  Expr in(Trace& trace, const std::string& buffer) const {
    return trace.state(buffer, begin, {static_cast<std::int64_t>(end - begin)});
  }

  std::size_t begin, end;
};

/// Small networks keep to their lanes. Large ones do not fork, and take fewer launches merged.
std::vector<Span> spans_of(const Layout& layout, const std::vector<const Variable*>& variables,
                           bool merge) {
  const bool keeps_lanes = layout.parameters() < 100'000;
  std::vector<Span> spans;
  for (const Variable* variable : variables) {
    if (merge && !spans.empty() && spans.back().end == variable->offset &&
        (!keeps_lanes || layout.lane_at(spans.back().begin) == variable->lane)) {
      spans.back().end = variable->end;
    } else {
      spans.push_back({variable->offset, variable->end});
    }
  }
  return spans;
}

}  // namespace

Optimizer::Optimizer(const Options& options, const Defaults& defaults) {
  const std::string type =
      on_change(options, change::kRefusedAfterCheckpoint)
          .choice("type", defaults.type, {"rmsprop", "adam", "sgd"}, "the update rule");
  constexpr Range kRate{0, 100};
  learning_rate_ =
      defaults.learning_rate_falls
          ? read_falling_schedule(options, "learning_rate", defaults.learning_rate, kRate,
                                  "the size of a step; by default it holds for 50,000 steps, and "
                                  "then falls to 0 by stop.steps")
          : options.schedule("learning_rate", defaults.learning_rate, kRate, "the size of a step");
  clip_norm_ = options.number("clip_norm", defaults.clip_norm, {0, 1e30},
                              "longer gradients are scaled down to this norm; 0 turns that off");
  clips_each_variable_ =
      options.only_if(clip_norm_ > 0, "optimizer.clip_norm is above 0")
          .choice("clip", "global", {"global", "per_variable"},
                  "whether the norm is of all gradients together or of each one") == "per_variable";
  sums_loss_ = options.choice("loss", "mean", {"mean", "sum"},
                              "whether the loss is averaged or summed over a batch") == "sum";
  read_rule(options, type);
}

void Optimizer::read_rule(const Options& options, const std::string& type) {
  const double momentum =
      options.only_if(type != "adam", "optimizer.type is rmsprop or sgd")
          .number("momentum", 0, kDecay, "how much of the last step carries on");

  const Options rmsprop = options.only_if(type == "rmsprop", "optimizer.type is rmsprop");
  const std::string form =
      on_change(rmsprop, change::kRefusedAfterCheckpoint)
          .choice("form", "tensorflow", {"tensorflow", "pytorch"},
                  "tensorflow puts epsilon inside the root and the rate inside the momentum");
  const bool pytorch = form == "pytorch";
  const double decay = rmsprop.number("decay", 0.99, kDecay, "the memory of the mean square");
  const double epsilon = rmsprop.number("epsilon", pytorch ? 1e-5 : 1e-10, kEpsilon,
                                        "keeps the divisor from 0; 1e-5 in the pytorch form");
  const auto initial_rms =
      static_cast<float>(on_change(rmsprop, change::kRefusedAfterCheckpoint)
                             .number("initial_rms", pytorch ? 0 : 1, {0, 1e6},
                                     "the first mean square; 0 in the pytorch form"));
  const bool centered = on_change(rmsprop, change::kRefusedAfterCheckpoint)
                            .flag("centered", false, "divide by the variance instead");

  const Options adam = options.only_if(type == "adam", "optimizer.type is adam");
  const double beta1 = adam.number("beta1", 0.9, kDecay, "the memory of the mean gradient");
  const double beta2 = adam.number("beta2", 0.999, kDecay, "the memory of the mean square");
  adam_epsilon_ = adam.number("epsilon", 1e-5, kEpsilon, "keeps the divisor from 0");

  op_ = centered ? "apply_centered_rmsprop" : "apply_" + type;
  if (type == "rmsprop") {
    attributes_ = {{"decay", decay}, {"momentum", momentum}, {"epsilon", epsilon}, {"form", form}};
    slots_ = {{"rms", initial_rms}, {"momentum"}};
    if (centered) slots_.push_back({"mean"});
  } else if (type == "adam") {
    attributes_ = {{"beta1", beta1}, {"beta2", beta2}};
    slots_ = {{"rms"}, {"momentum"}};
  } else {
    attributes_ = {{"momentum", momentum}};
    slots_ = {{"momentum"}};
  }
}

std::vector<Expr> Optimizer::adam_scalars(Trace& trace, Expr rate, const std::string& name) const {
  // 1 - beta^t is the moving average of a constant 1, which keeps its precision while it is small.
  const auto correction = [&](const char* beta) {
    const Expr before = trace.variable(name + "/" + beta + "_correction", {}, filled(0), false);
    const Expr after = before + (1 - attributes_.number(beta)) * (1 - before);
    trace.assign(before, after);
    return after;
  };
  const Expr first = correction("beta1");
  const Expr root_of_second = sqrt(correction("beta2"));
  return {rate * root_of_second / first, adam_epsilon_ * root_of_second};
}

Expr Optimizer::apply(Trace& trace, const std::vector<const Variable*>& variables, Expr rate,
                      const std::string& name) const {
  for (const Variable* variable : variables) {
    for (const SlotKind& slot : slots_) trace.layout().slot(*variable, slot.name, slot.initial);
  }
  const std::vector<Span> spans = spans_of(trace.layout(), variables, !clips_each_variable_);
  const auto squared_norm = [&](const Span& span) {
    return sum_squares(span.in(trace, Layout::kGradients));
  };
  Expr total = squared_norm(spans.at(0));
  for (std::size_t i = 1; i < spans.size(); ++i) total = total + squared_norm(spans[i]);

  const std::vector<Expr> scalars =
      op_ == "apply_adam" ? adam_scalars(trace, rate, name) : std::vector{rate};
  for (const Span& span : spans) {
    const Expr norm = sqrt(clips_each_variable_ ? squared_norm(span) : total);
    std::vector<Expr> inputs{span.in(trace, Layout::kWeights)};
    for (const SlotKind& slot : slots_) inputs.push_back(span.in(trace, slot.name));
    inputs.push_back(span.in(trace, Layout::kGradients));
    inputs.push_back(clip_norm_ > 0 ? clip_norm_ / maximum(norm, clip_norm_)
                                    : trace.constant(norm.type(), {1}));
    inputs.insert(inputs.end(), scalars.begin(), scalars.end());
    trace.call(op_, inputs, attributes_);
  }
  return sqrt(total);
}

void clip_to_bounds(Trace& trace, const std::vector<const Variable*>& variables) {
  bool clipped = false;
  for (const Variable* variable : variables) {
    if (variable->bound == 0) continue;
    const Expr weights = trace.state(Layout::kWeights, variable->offset, variable->shape);
    trace.assign(weights, clamp(weights, -variable->bound, variable->bound));
    clipped = true;
  }
  if (clipped) trace.next_phase();
}

void move_target_weights(Trace& trace, double rate) {
  const std::vector<const Variable*> variables = trace.layout().variables_with(Layout::kTarget);
  if (variables.empty()) throw Error("move_targets must come after a use of with_target_weights");
  for (const Span& span : spans_of(trace.layout(), variables, true)) {
    const Expr target = span.in(trace, Layout::kTarget);
    const Expr weights = span.in(trace, Layout::kWeights);
    trace.assign(target, rate == 1 ? weights : target + rate * (weights - target));
  }
}

}  // namespace troupe
