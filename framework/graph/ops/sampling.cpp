#include "builtin_ops.h"

namespace troupe {
namespace {

/// The last choice that is possible, and whose earlier choices sum to no more than the draw.
std::string onnx_choose(const OnnxCall& c) {
  OnnxGraph& graph = c.graph;
  const std::int64_t axis = c.within_rows(-1);
  const auto before = graph.node(
      "CumSum", {c.x[0], graph.scalar(DType::i64, static_cast<double>(axis))}, {{"exclusive", 1}});
  const auto reached = graph.node(
      "LessOrEqual", {before, graph.node("Unsqueeze", {c.x[1], graph.integers({axis})})});
  const auto possible = graph.node("Greater", {c.x[0], graph.scalar(c.call.inputs[0].dtype, 0)});
  const auto fits = graph.cast(graph.node("And", {reached, possible}), OnnxGraph::Type::f32);
  return graph.cast(
      graph.node("ArgMax", {fits}, {{"axis", axis}, {"keepdims", 0}, {"select_last_index", 1}}),
      OnnxGraph::Type::i32);
}

/// A batch is [units / envs, steps, envs], and the result is [steps, count]. `draw` has the key of
/// the epoch and the number of the minibatch.
TensorType dealt_shape(const Call& call) {
  const auto given = [&](const char* name) { return call.attributes.integer(name); };
  require(call.inputs[0].size() == 2, "the draw is two numbers");
  require(given("count") >= 1 && given("count") <= given("size") && given("size") <= given("units"),
          "there are too few units");
  require(given("envs") >= 1 && given("units") % given("envs") == 0, "envs must divide the units");
  return {DType::i32, {given("steps") * given("count")}};
}

}  // namespace

void add_sampling_ops(OpRegistry& ops) {
  const auto add_random = [&](const char* name, const char* help) {
    ops.add(Op{.name = name,
               .signature = "(key: i64) -> f32",
               .attributes = {"shape", "stream"},
               .help = help,
               .shape_rule = [](const Call& call) {
                 require(call.inputs[0].size() == 1, "the key is one number");
                 return TensorType{DType::f32, call.attributes.shape("shape")};
               }});
  };
  add_random("random_uniform", "numbers in [0, 1), fixed by the key and the stream");
  add_random("random_normal", "standard normal numbers, fixed by the key and the stream");
  ops.add(Op{.name = "deal",
             .signature = "(draw: i64) -> i32",
             .attributes = {"units", "size", "count", "steps", "envs"},
             .help = "the rows of one random minibatch of an epoch",
             .shape_rule = dealt_shape});
  ops.add(Op{.name = "choose",
             .signature = "(probabilities: T, draws: T) -> i32",
             .help = "the index along the last axis that each uniform draw falls on",
             .shape_rule =
                 [](const Call& call) {
                   require(leading_shape(call) == call.inputs[1].shape, "each run needs one draw");
                   return TensorType{DType::i32, call.inputs[1].shape};
                 },
             .row_split = row_by_row_unless_flat},
          {.onnx = onnx_choose});
}

Expr choose(Expr probabilities, Expr draws) { return apply_op("choose", {probabilities, draws}); }

}  // namespace troupe
