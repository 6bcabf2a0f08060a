#include "optimizer.h"

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include "builtin_ops.h"
#include "change_rules.h"
#include "muon.h"
#include "special_options.h"
#include "text.h"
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

/// Adds up the gradients of a row that occurs several times, at its first place. The others get -1.
void merge_rows(Optimizer::Target& target) {
  const std::int64_t count = target.rows.size();
  std::vector<double> places(count);
  std::iota(places.begin(), places.end(), 0);
  const Expr first = apply_op("first_places", {target.rows});
  const Expr repeats =
      less(cast(first, DType::f32), first.graph().constant({DType::f32, {count}}, places));
  target.row_gradients = scatter_add(target.row_gradients, first, count);
  target.rows = cast(where(repeats, -1, cast(target.rows, DType::f32)), DType::i32);
}

template <class Condition>
std::vector<const Variable*> dense_ones(const std::vector<Optimizer::Target>& targets,
                                        Condition holds) {
  std::vector<const Variable*> variables;
  for (const Optimizer::Target& target : targets) {
    if (!target.rows && holds(*target.variable)) variables.push_back(target.variable);
  }
  return variables;
}

}  // namespace

Optimizer::Optimizer(const Options& options, const Defaults& defaults) {
  const std::string type =
      on_change(options, change::kRefusedAfterCheckpoint)
          .choice("type", defaults.type, {"rmsprop", "adam", "adamw", "muon", "sgd"},
                  "the update rule");
  read_scopes(options, defaults, type);
  clip_norm_ = options.number("clip_norm", defaults.clip_norm, {0, 1e30},
                              "longer gradients are scaled down to this norm; 0 turns that off");
  clips_each_variable_ =
      options.only_if(clip_norm_ > 0, "optimizer.clip_norm is above 0")
          .choice("clip", "global", {"global", "per_variable"},
                  "whether the norm is of all gradients together or of each one") == "per_variable";
  sums_loss_ = options.choice("loss", "mean", {"mean", "sum"},
                              "whether the loss is averaged or summed over a batch") == "sum";
  read_rule(options, defaults, type);
}

void Optimizer::read_scopes(const Options& options, const Defaults& defaults,
                            const std::string& type) {
  constexpr Range kRate{0, 100};
  const auto read_rate = [&](const Options& from, const char* help) {
    return defaults.learning_rate_falls
               ? read_falling_schedule(from, "learning_rate", defaults.learning_rate, kRate, help)
               : from.schedule("learning_rate", defaults.learning_rate, kRate, help);
  };
  const auto read_decay = [](const Options& from, double fallback) {
    return from.number("weight_decay", fallback, {0, 100},
                       "each step shrinks matrices and filters by this times the learning rate; "
                       "0.01 by default for adamw and muon");
  };
  const Scope all{"",
                  read_rate(options, defaults.learning_rate_falls
                                         ? "the size of a step; by default it holds for 50,000 "
                                           "steps, and then falls to 0 by stop.steps"
                                         : "the size of a step"),
                  read_decay(options, type == "adamw" || type == "muon" ? 0.01 : 0)};
  scopes_ = {all};
  for (const Options& own :
       options.sections("scopes",
                        "each has a name, and a learning_rate or weight_decay for its variables; a "
                        "later one overrules an earlier")) {
    Scope& scope = scopes_.emplace_back(all);
    scope.name =
        own.text("name", "", "the start of the variables' names, such as policy or critic/0");
    if (scope.name.empty())
      own.refuse("name", "is required; it is the start of the variables' names");
    if (peek(own, "learning_rate") != nullptr) {
      scope.learning_rate = read_rate(own, "the size of their steps");
    } else {
      own.optional_number("learning_rate", kRate, "the size of their steps");
    }
    scope.weight_decay = own.optional_number("weight_decay", {0, 100}, "their weight decay")
                             .value_or(all.weight_decay);
  }
}

std::int64_t Optimizer::end_of_learning() const {
  std::int64_t end = 0;
  for (const Scope& scope : scopes_) {
    const Schedule& rate = scope.learning_rate;
    if (rate.is_constant() && rate.from == 0) continue;
    if (rate.is_constant() || rate.to != 0 || rate.curve == Schedule::Curve::cyclic)
      return INT64_MAX;
    end = std::max(end, rate.steps);
  }
  return end;
}

void Optimizer::require_scopes_in(const Layout& layout) const {
  std::vector<std::string> networks;
  for (const Variable& variable : layout.variables()) {
    const std::string network = variable.name.substr(0, variable.name.find('/'));
    if (variable.trainable && std::ranges::count(networks, network) == 0)
      networks.push_back(network);
  }
  for (const Scope& scope : scopes_) {
    const auto learns_in_it = [&](const Variable& variable) {
      return variable.trainable && scope.holds(variable);
    };
    if (std::ranges::none_of(layout.variables(), learns_in_it))
      throw Error(fmt::format("names {}, in which no variable lies; the outermost scopes are {}",
                              excerpt(scope.name), join(networks)));
  }
}

const Optimizer::Scope& Optimizer::scope_of(const Variable& variable) const {
  return *std::find_if(scopes_.rbegin(), scopes_.rend(),
                       [&](const Scope& scope) { return scope.holds(variable); });
}

/// Thin matrices are the first and last layers, which learn better by Adam.
bool Optimizer::takes_muon(const Variable& variable) const {
  constexpr std::int64_t kLeastSide = 32;
  return muon_momentum_ && variable.shape.size() >= 2 && !variable.is_sparse &&
         variable.shape.back() >= kLeastSide &&
         variable.type().size() >= kLeastSide * variable.shape.back();
}

void Optimizer::read_rule(const Options& options, const Defaults& defaults,
                          const std::string& type) {
  const bool has_adam = type != "rmsprop" && type != "sgd";
  const double momentum =
      options.only_if(!type.starts_with("adam"), "optimizer.type is rmsprop, sgd or muon")
          .number("momentum", type == "muon" ? 0.95 : 0, kDecay,
                  "how much of the last step carries on; 0.95 by default for muon");
  if (type == "muon") muon_momentum_ = momentum;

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

  const Options adam = options.only_if(has_adam, "optimizer.type is adam, adamw or muon");
  const double beta1 = adam.number("beta1", 0.9, kDecay, "the memory of the mean gradient");
  const double beta2 = adam.number("beta2", 0.999, kDecay, "the memory of the mean square");
  adam_epsilon_ =
      adam.number("epsilon", defaults.adam_epsilon, kEpsilon, "keeps the divisor from 0");

  op_ = centered ? "apply_centered_rmsprop" : has_adam ? "apply_adam" : "apply_" + type;
  if (type == "rmsprop") {
    attributes_ = {{"decay", decay}, {"momentum", momentum}, {"epsilon", epsilon}, {"form", form}};
    slots_ = {{"rms", initial_rms}, {"momentum"}};
    if (centered) slots_.push_back({"mean"});
  } else if (has_adam) {
    attributes_ = {{"beta1", beta1}, {"beta2", beta2}};
    slots_ = {{"rms"}, {"momentum"}};
  } else {
    attributes_ = {{"momentum", momentum}};
    slots_ = {{"momentum"}};
  }
}

std::function<std::vector<Expr>(Expr)> Optimizer::begin_step(Trace& trace,
                                                             const std::string& name) const {
  if (op_ != "apply_adam") return [](Expr rate) { return std::vector{rate}; };
  // 1 - beta^t is the moving average of a constant 1, which keeps its precision while it is small.
  const auto correction = [&](const char* beta) {
    const Expr before = trace.variable(name + "/" + beta + "_correction", {}, filled(0), false);
    const Expr after = before + (1 - attributes_.number(beta)) * (1 - before);
    trace.assign(before, after);
    return after;
  };
  const Expr first = correction("beta1");
  const Expr root_of_second = sqrt(correction("beta2"));
  return [=, this](Expr rate) {
    return std::vector{rate * root_of_second / first, adam_epsilon_ * root_of_second};
  };
}

void Optimizer::decay_weights(Trace& trace, const std::vector<Target>& targets,
                              const ScheduleValue& value_of) const {
  bool decayed = false;
  for (const Scope& scope : scopes_) {
    const auto variables = dense_ones(targets, [&](const Variable& variable) {
      return &scope_of(variable) == &scope && variable.shape.size() >= 2;
    });
    if (scope.weight_decay == 0 || variables.empty()) continue;
    const Expr kept = 1 - scope.weight_decay * value_of(scope.learning_rate);
    for (const Span& span : spans_of(trace.layout(), variables, true))
      trace.assign(span.in(trace, Layout::kWeights), kept * span.in(trace, Layout::kWeights));
    decayed = true;
  }
  if (decayed) trace.next_phase();
}

Expr Optimizer::apply(Trace& trace, std::vector<Target> targets, const ScheduleValue& value_of,
                      const std::string& name) const {
  decay_weights(trace, targets, value_of);
  Expr total;
  const auto add_to_total = [&](Expr gradient) {
    total = total ? total + sum_squares(gradient) : sum_squares(gradient);
  };
  const auto dense_spans = [&](auto holds) {
    return spans_of(trace.layout(), dense_ones(targets, holds), !clips_each_variable_);
  };
  for (const Span& span : dense_spans([](const Variable&) { return true; }))
    add_to_total(span.in(trace, Layout::kGradients));
  for (Target& target : targets) {
    for (const SlotKind& slot : slots_)
      trace.layout().slot(*target.variable, slot.name, slot.initial);
    if (!target.rows) continue;
    merge_rows(target);
    add_to_total(target.row_gradients);
  }

  const auto scale_of = [&](Expr gradient) {
    const Expr norm = sqrt(clips_each_variable_ ? sum_squares(gradient) : total);
    const Expr nan_unless_finite = 0 * total;
    return clip_norm_ > 0 ? nan_unless_finite + clip_norm_ / maximum(norm, clip_norm_)
                          : nan_unless_finite + 1;
  };
  const auto scalars_for = begin_step(trace, name);
  for (const Scope& scope : scopes_) {
    const Expr rate = value_of(scope.learning_rate);
    const auto step = [&](std::size_t offset, const Shape& shape, Expr gradient, Expr rows) {
      std::vector<Expr> inputs{trace.state(Layout::kWeights, offset, shape)};
      for (const SlotKind& slot : slots_) inputs.push_back(trace.state(slot.name, offset, shape));
      inputs.insert(inputs.end(), {gradient, scale_of(gradient)});
      std::ranges::copy(scalars_for(rate), std::back_inserter(inputs));
      if (rows) inputs.push_back(rows);
      trace.call(rows ? op_ + "_to_rows" : op_, inputs, attributes_);
    };
    for (const Span& span : dense_spans([&](const Variable& each) {
           return &scope_of(each) == &scope && !takes_muon(each);
         })) {
      const Expr gradient = span.in(trace, Layout::kGradients);
      step(span.begin, gradient.shape(), gradient, {});
    }
    for (const auto& [variable, rows, row_gradients] : targets) {
      if (&scope_of(*variable) != &scope) continue;
      if (rows) step(variable->offset, variable->shape, row_gradients, rows);
      if (!takes_muon(*variable)) continue;
      const Expr gradient = trace.state(Layout::kGradients, variable->offset, variable->shape);
      apply_muon(trace, *variable, muon_momentum_.value(), scale_of(gradient), rate);
    }
  }
  return sqrt(total);
}

Optimizer::Target target_of(Trace& trace, const Variable& variable, Expr gradient) {
  constexpr std::int64_t kMostDenseRows = 1000;
  if (variable.shape.empty() || variable.shape[0] <= kMostDenseRows) return {&variable};
  std::vector<Expr> rows, values;
  for (std::vector<int> terms{Trace::id_of(gradient)}; !terms.empty();) {
    const Node& node = trace.nodes()[terms.back()];
    terms.pop_back();
    const std::string op = node.op != nullptr ? node.op->def.name : "";
    if (op == "add") {
      terms.insert(terms.end(), node.inputs.begin(), node.inputs.end());
      continue;
    }
    if (op != "scatter_add") return {&variable};
    values.push_back(trace.expr_of(node.inputs[0]));
    rows.push_back(trace.expr_of(node.inputs[1]));
  }
  trace.layout().holder_of(variable.offset).is_sparse = true;
  return {&variable, concat(rows, 0), concat(values, 0)};
}

void clip_to_bounds(Trace& trace, const std::vector<Optimizer::Target>& targets) {
  bool clipped = false;
  for (const auto& [variable, rows, row_gradients] : targets) {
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
    if (rate == 1) {
      trace.assign(target, weights);
    } else {
      trace.call("apply_target_move",
                 {target, weights, trace.constant({}, {1}), trace.constant({}, {rate})}, {});
    }
  }
}

}  // namespace troupe
