// Reverse-mode differentiation: each op's rule adds ordinary nodes to the same trace.
#include <fmt/core.h>

#include <algorithm>

#include "builtin_ops.h"
#include "trace.h"

namespace troupe {
namespace {

/// For each node, whether it varies with one of the sources within the current phase.
std::vector<bool> dependents(const Trace& trace, const std::vector<Expr>& sources) {
  std::vector<bool> depends(trace.nodes().size());
  for (const Expr& source : sources) depends[Trace::id_of(source)] = true;
  for (std::size_t id = 0; id < depends.size(); ++id) {
    const Node& node = trace.nodes()[id];
    if (node.phase != trace.phase() || !is_real(node.type.dtype)) continue;
    if (node.op != nullptr && node.op->def.gradient == zero_gradient) continue;
    if (std::ranges::any_of(node.inputs, [&](int input) { return depends[input]; })) {
      depends[id] = true;
    }
  }
  return depends;
}

Expr input_gradient(const Op& op, const Backward& backward, int index) {
  if (op.gradient == nullptr) {
    throw Error(fmt::format("op {} has no gradient; put its input in stop_gradient", op.name));
  }
  const Expr gradient = op.gradient(backward, index);
  if (gradient && gradient.type() != backward.inputs[index].type()) {
    throw Error(fmt::format("the gradient of op {} is {} for an input that is {}", op.name,
                            to_string(gradient.type()), to_string(backward.inputs[index].type())));
  }
  return gradient;
}

}  // namespace

std::vector<Expr> gradients(Trace& trace, Expr loss, const std::vector<Expr>& sources) {
  if (loss.size() != 1)
    throw Error("a loss must be one number, not " + to_string(loss.type()) + "; take its mean");
  const std::vector<bool> depends = dependents(trace, sources);
  std::vector<Expr> totals(depends.size());
  if (depends[Trace::id_of(loss)]) totals[Trace::id_of(loss)] = trace.constant(loss.type(), {1});

  for (int id = Trace::id_of(loss); id >= 0; --id) {
    const Node& node = trace.nodes()[id];
    if (!totals[id] || node.op == nullptr) continue;
    trace.set_differentiating(id);
    Backward backward{
        .attributes = node.attributes, .output = trace.expr_of(id), .gradient = totals[id]};
    for (const int input : node.inputs) backward.inputs.push_back(trace.expr_of(input));
    for (int index = 0; index < std::ssize(node.inputs); ++index) {
      if (!depends[node.inputs[index]]) continue;
      Expr& total = totals[node.inputs[index]];
      if (const Expr part = input_gradient(node.op->def, backward, index)) {
        total = total ? total + part : part;
      }
    }
  }
  trace.set_differentiating(std::nullopt);

  std::vector<Expr> result;
  result.reserve(sources.size());
  for (const Expr& source : sources) result.push_back(totals[Trace::id_of(source)]);
  return result;
}

}  // namespace troupe
