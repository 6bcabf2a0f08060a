// Recurrent layers. kernels/math/recurrent_math.h has the cells, and the layout of their rows.
#include <fmt/core.h>

#include "builtin_ops.h"
#include "recurrent_math.h"

namespace troupe {
namespace {

/// Checks what a layer and its gradient share, and gives the shape of the states of all rows.
template <class Cell>
Shape states_of(const Call& call, std::int64_t batch) {
  const Shape& sums = call.inputs[0].shape;
  require(sums.size() == 2 && sums[1] % 4 == 0, "the sums are [rows, 4 units]");
  const std::int64_t units = sums[1] / 4;
  if (call.inputs[1].shape != Shape{units, Cell::kFedBlocks * units})
    throw Error(fmt::format("the weights are [units, {} units]", Cell::kFedBlocks));
  require(call.inputs[3].shape == Shape{sums[0]}, "each row needs one reset flag");
  require(batch > 0 && sums[0] % batch == 0, "the rows are not whole steps of the batch");
  return {sums[0], Cell::kStateBlocks * units};
}

template <class Cell>
TensorType recurrence_shape(const Call& call) {
  const Shape& state = call.inputs[2].shape;
  require(state.size() == 2, "the state is a matrix");
  const Shape states = states_of<Cell>(call, state[0]);
  if (state[1] != states[1]) throw Error(fmt::format("the state is [batch, {}]", states[1]));
  return {call.inputs[0].dtype, states};
}

template <class Cell>
TensorType shape_with_sums(const Call& call) {
  TensorType result = recurrence_shape<Cell>(call);
  result.shape[1] += call.inputs[0].shape[1];
  return result;
}

template <class Cell>
TensorType recurrence_gradient_shape(const Call& call) {
  const Shape states = states_of<Cell>(call, call.attributes.integer("batch"));
  require(call.inputs[2].shape == states && call.inputs[4].shape == states,
          "the states and their gradient need a row for each row of sums");
  return call.inputs[0];
}

/// The sums in a result serve only this, so no gradient arrives for them.
template <class Cell>
Expr recurrence_gradient(const Backward& b, int input) {
  if (input >= 2)
    throw Error(
        fmt::format("op {} has no gradient for its state; put that in stop_gradient", Cell::kName));
  const Expr recurrent = b.inputs[1];
  const Expr resets = b.inputs[3];
  const std::int64_t rows = b.output.size(0), units = recurrent.size(0);
  const std::int64_t batch = b.inputs[2].size(0), width = b.inputs[2].size(1);
  std::vector<Expr> earlier{b.inputs[2]};
  if (rows > batch) earlier.push_back(slice(slice(b.output, 1, 0, width), 0, 0, rows - batch));
  const Expr before = where(reshape(resets, {rows, 1}), 0, concat(earlier, 0));
  const Expr hidden = slice(before, 1, 0, units);
  const auto fed_part = [&](Expr all) { return slice(all, 1, 0, recurrent.size(1)); };
  const auto sums = [&] {
    if (b.output.size(1) > width) return slice(b.output, 1, width, 4 * units);
    std::vector<Expr> parts{fed_part(b.inputs[0]) + matmul(hidden, recurrent)};
    if (Cell::kFedBlocks < 4) parts.push_back(slice(b.inputs[0], 1, 3 * units, units));
    return concat(parts, 1);
  };
  const Expr gradient = apply_op(
      Cell::kGradientName, {sums(), recurrent, before, resets, slice(b.gradient, 1, 0, width)},
      {{"batch", batch}});
  return input == 0 ? gradient : matmul(hidden, fed_part(gradient), true, false);
}

double recurrence_cost(const Call& call) {
  return static_cast<double>(call.output.shape[0]) * static_cast<double>(call.inputs[1].size());
}

/// Acting takes one step at a time, so ONNX needs no loop.
struct OnnxStep {
  using Name = OnnxGraph::Name;

  explicit OnnxStep(const OnnxCall& c) : graph(c.graph), units(c.call.inputs[1].shape[0]) {
    if (c.call.inputs[2] != c.call.output)
      throw ConfigError("op " + c.op + " has an ONNX form only for one step");
    before = graph.where(c.with_last_axis(c.x[3]), c.dtype(), c.scalar(0), c.x[2]);
    sums = graph.node(
        "Gemm", {block(before, 0), c.x[1], graph.slice(c.x[0], 1, 0, c.call.inputs[1].shape[1])});
  }

  Name block(const Name& of, int index) const { return graph.slice(of, 1, index * units, units); }
  Name gated(int gate, const Name& value) const {
    return graph.node("Mul", {graph.node("Sigmoid", {block(sums, gate)}), value});
  }
  Name add(const Name& a, const Name& b) const { return graph.node("Add", {a, b}); }
  Name tanh(const Name& x) const { return graph.node("Tanh", {x}); }

  OnnxGraph& graph;
  std::int64_t units;
  Name before, sums;
};

std::string onnx_lstm(const OnnxCall& c) {
  const OnnxStep s(c);
  const std::string cell =
      s.add(s.gated(1, s.block(s.before, 1)), s.gated(0, s.tanh(s.block(s.sums, 2))));
  return c.graph.concat({s.gated(3, s.tanh(cell)), cell}, 1);
}

std::string onnx_gru(const OnnxCall& c) {
  const OnnxStep s(c);
  const std::string candidate = s.tanh(s.add(s.block(c.x[0], 3), s.gated(0, s.block(s.sums, 2))));
  return s.add(candidate, s.gated(1, c.graph.node("Sub", {s.before, candidate})));
}

template <class Cell>
void add_cell(OpRegistry& ops, const std::string& what, OnnxForm onnx) {
  ops.add(Op{.name = Cell::kName,
             .signature = "(sums: T, recurrent: T, state: T, resets: T) -> T",
             .help = "the state of " + what + " after each step of a batch of sequences",
             .shape_rule = recurrence_shape<Cell>,
             .gradient = recurrence_gradient<Cell>,
             .multiply_adds = recurrence_cost},
          {.onnx = std::move(onnx)});
  ops.add(Op{.name = Cell::kWithSumsName,
             .signature = "(sums: T, recurrent: T, state: T, resets: T) -> T",
             .help = fmt::format(
                 "each row of {}, and then its gates' sums, which count as constants", Cell::kName),
             .shape_rule = shape_with_sums<Cell>,
             .gradient = recurrence_gradient<Cell>,
             .multiply_adds = recurrence_cost});
  ops.add(Op{.name = Cell::kGradientName,
             .signature = "(sums: T, recurrent: T, before: T, resets: T, gradient: T) -> T",
             .attributes = {"batch"},
             .help = fmt::format("the gradient of {} for the sums of its gates", Cell::kName),
             .shape_rule = recurrence_gradient_shape<Cell>,
             .multiply_adds = recurrence_cost});
}

/// Several steps at once are for learning, where kept sums spare the gradient a product.
template <class Cell>
Expr recur(Expr sums, Expr recurrent, Expr state, Expr resets) {
  const Expr states = apply_op(Cell::kName, {sums, recurrent, state, resets});
  if (states.shape() == state.shape()) return states;
  return slice(apply_op(Cell::kWithSumsName, {sums, recurrent, state, resets}), 1, 0,
               state.size(1));
}

}  // namespace

void add_recurrent_ops(OpRegistry& ops) {
  add_cell<math::Lstm>(ops, "an LSTM", onnx_lstm);
  add_cell<math::Gru>(ops, "a GRU", onnx_gru);
}

Expr lstm(Expr sums, Expr recurrent, Expr state, Expr resets) {
  return recur<math::Lstm>(sums, recurrent, state, resets);
}

Expr gru(Expr sums, Expr recurrent, Expr state, Expr resets) {
  return recur<math::Gru>(sums, recurrent, state, resets);
}

}  // namespace troupe
