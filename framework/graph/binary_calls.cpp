// Apart from the ops, since these look into the trace and the inference library has none.
#include <algorithm>

#include "builtin_ops.h"
#include "trace.h"

namespace troupe {
namespace {

/// As far as the ops that made it show.
bool is_never_negative(const Trace& trace, int id) {
  const Node& node = trace.nodes()[id];
  if (node.type.dtype == DType::u8) return true;
  if (node.kind == Node::Kind::constant) return std::ranges::min(node.values) >= 0;
  if (node.op == nullptr) return false;
  const std::string& op = node.op->def.name;
  const std::string& last =
      op == "dense" || op == "conv2d" ? node.attributes.text("activation") : op;
  const auto is_among = [&](std::initializer_list<const char*> names) {
    return std::ranges::count(names, last) > 0;
  };
  const auto holds = [&](int input) { return is_never_negative(trace, input); };
  if (is_among({"relu", "sigmoid", "softplus", "abs", "square", "exp"})) return true;
  if (is_among({"cast", "reshape", "swap_axes", "slice", "place", "max_pool"}))
    return holds(node.inputs[0]);
  return is_among({"add", "multiply", "divide", "concat"}) &&
         std::ranges::all_of(node.inputs, holds);
}

std::int64_t checked_flag(Expr x, bool binary_input) {
  if (binary_input && is_never_negative(dynamic_cast<const Trace&>(x.graph()), Trace::id_of(x))) {
    throw Error(
        "binary_input would see only +1, as pixels and the results of relu or sigmoid are never "
        "negative; put a layer_norm before that layer");
  }
  return binary_input ? 1 : 0;
}

}  // namespace

Expr binary_conv2d(Expr x, Expr filter, Sliding sliding, bool binary_input) {
  return apply_op("BinaryConv2D", {x, filter, apply_op("binarize", {filter})},
                  {{"stride", sliding.stride},
                   {"padding", sliding.padding},
                   {"binary_input", checked_flag(x, binary_input)}});
}

Expr binary_dense(Expr x, Expr weights, bool binary_input) {
  return apply_op("BinaryDense", {x, weights, apply_op("binarize", {weights})},
                  {{"binary_input", checked_flag(x, binary_input)}});
}

}  // namespace troupe
