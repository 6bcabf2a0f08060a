#include <algorithm>

#include <numeric>
#include "builtin_ops.h"
#include "geometry.h"

namespace troupe {
namespace {

std::optional<std::size_t> whole_input(const Call& /*call*/) { return 0; }
int axis_of(const Backward& b) { return static_cast<int>(b.attributes.integer("axis")); }

TensorType reshape_shape(const Call& call) {
  Shape shape = call.attributes.shape("shape");
  const std::int64_t size = call.inputs[0].size();
  if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
    *rest = 1;
    *rest = size / std::max<std::int64_t>(element_count(shape), 1);
  }
  if (element_count(shape) != size) {
    throw Error("it does not fit the shape " + to_string(call.attributes.shape("shape")));
  }
  return {call.inputs[0].dtype, shape};
}

TensorType slice_shape(const Call& call) {
  TensorType result = call.inputs[0];
  std::int64_t& size = result.shape[checked_axis(call)];
  const std::int64_t begin = call.attributes.integer("begin");
  require(begin >= 0 && begin + call.attributes.integer("size") <= size, "it is out of range");
  size = call.attributes.integer("size");
  return result;
}

std::optional<std::size_t> slice_view(const Call& call) {
  const AroundAxis axes(call.inputs[0].shape, call.attributes.integer("axis"));
  if (axes.outer > 1) return std::nullopt;
  return call.attributes.integer("begin") * axes.inner * size_of(call.output.dtype);
}

Expr slice_gradient(const Backward& b, int /*input*/) {
  std::vector<Expr> parts;
  const auto add_zeros = [&](std::int64_t size) {
    TensorType type = b.gradient.type();
    type.shape[axis_of(b)] = size;
    if (size > 0) parts.push_back(b.gradient.graph().constant(type, {0}));
  };
  const std::int64_t begin = b.attributes.integer("begin");
  add_zeros(begin);
  parts.push_back(b.gradient);
  add_zeros(b.inputs[0].size(axis_of(b)) - begin - b.attributes.integer("size"));
  return concat(parts, axis_of(b));
}

TensorType concat_shape(const Call& call) {
  const std::int64_t axis = checked_axis(call);
  TensorType result = call.inputs[0];
  std::int64_t total = 0;
  for (const TensorType& part : call.inputs) {
    require(part.shape.size() == result.shape.size(), "the ranks differ");
    total += result.shape[axis] = part.shape[axis];
    require(part == result, "the other axes differ");
  }
  result.shape[axis] = total;
  return result;
}

Expr concat_gradient(const Backward& b, int input) {
  std::int64_t begin = 0;
  for (int i = 0; i < input; ++i) begin += b.inputs[i].size(axis_of(b));
  return slice(b.gradient, axis_of(b), begin, b.inputs[input].size(axis_of(b)));
}

TensorType repeat_shape(const Call& call) {
  TensorType result = call.inputs[0];
  std::int64_t& size = result.shape[checked_axis(call)];
  require(size == 1, "only an axis of size 1 can be repeated");
  size = call.attributes.integer("size");
  return result;
}

TensorType swap_shape(const Call& call) {
  TensorType result = call.inputs[0];
  const std::int64_t axis = checked_axis(call);
  require(axis + 1 < std::ssize(result.shape), "the last axis has no next one");
  std::swap(result.shape[axis], result.shape[axis + 1]);
  return result;
}

TensorType gather_shape(const Call& call) {
  TensorType result = call.inputs[0];
  require(!result.shape.empty() && call.inputs[1].shape.size() == 1, "it takes rows and a list");
  result.shape[0] = call.inputs[1].shape[0];
  return result;
}

TensorType scatter_shape(const Call& call) {
  TensorType result = call.inputs[0];
  require(!result.shape.empty() && call.inputs[1].shape == Shape{result.shape[0]},
          "each row needs one index");
  result.shape[0] = call.attributes.integer("rows");
  return result;
}

TensorType pick_shape(const Call& call) {
  require(leading_shape(call) == call.inputs[1].shape, "each run needs one index");
  return {call.inputs[0].dtype, call.inputs[1].shape};
}

TensorType place_shape(const Call& call) {
  TensorType result = call.inputs[0];
  require(result.shape == call.inputs[1].shape, "each value needs one index");
  result.shape.push_back(call.attributes.integer("depth"));
  return result;
}

Expr place(Expr values, Expr indices, std::int64_t depth) {
  return apply_op("place", {values, indices}, {{"depth", depth}});
}

std::string onnx_slice(const OnnxCall& c) {
  return c.graph.slice(c.x[0], c.within_rows(c.integer("axis")), c.integer("begin"),
                       c.integer("size"));
}

std::string onnx_swap_axes(const OnnxCall& c) {
  Shape order(c.call.output.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[c.integer("axis")], order[c.integer("axis") + 1]);
  return c.transposed(c.x[0], order);
}

std::string onnx_gather(const OnnxCall& c) {
  return c.graph.node("Gather", c.x, {{"axis", c.within_rows(0)}});
}

std::string onnx_pick(const OnnxCall& c) {
  const std::string picked = c.graph.node("GatherElements", {c.x[0], c.with_last_axis(c.x[1])},
                                          {{"axis", c.within_rows(-1)}});
  return c.graph.reshape(picked, c.call.output.shape);
}

std::string onnx_place(const OnnxCall& c) {
  Shape places(c.integer("depth"));
  std::iota(places.begin(), places.end(), 0);
  const std::string index = c.with_last_axis(c.graph.cast(c.x[1], OnnxGraph::Type::i64));
  const std::string hit = c.graph.node("Equal", {index, c.graph.integers(places)});
  return c.graph.node("Where", {hit, c.with_last_axis(c.x[0]), c.scalar(0)});
}

std::optional<RowSplit> repeat_rows(const Call& call) {
  return RowSplit{{call.attributes.integer("axis") != 0}};
}

void add_view_ops(OpRegistry& ops) {
  ops.add(Op{.name = "reshape",
             .signature = "(x: A) -> A",
             .attributes = {"shape"},
             .help = "the same elements in another shape",
             .shape_rule = reshape_shape,
             .gradient = [](const Backward& b,
                            int) { return reshape(b.gradient, b.inputs[0].shape()); }},
          {.view = whole_input,
           .onnx = [](const OnnxCall& c) { return c.graph.reshape(c.x[0], c.call.output.shape); }});
  ops.add(Op{.name = "stop_gradient",
             .signature = "(x: A) -> A",
             .help = "x, as a constant for gradients",
             .shape_rule = same_as_first,
             .gradient = zero_gradient},
          {.view = whole_input, .onnx = onnx_twin("Identity")});
  ops.add(Op{.name = "slice",
             .signature = "(x: A) -> A",
             .attributes = {"axis", "begin", "size"},
             .help = "a part of one axis",
             .shape_rule = slice_shape,
             .gradient = slice_gradient,
             .row_split = row_by_row_unless_first_axis},
          {.view = slice_view, .onnx = onnx_slice});
}

void add_index_ops(OpRegistry& ops) {
  ops.add(
      Op{.name = "gather",
         .signature = "(x: A, indices: i32) -> A",
         .help = "the rows of x at the indices",
         .shape_rule = gather_shape,
         .gradient = [](const Backward& b,
                        int) { return scatter_add(b.gradient, b.inputs[1], b.inputs[0].size(0)); },
         .row_split = rows_of_second_input},
      {.onnx = onnx_gather, .reads_sparsely = true});
  ops.add(Op{.name = "scatter_add",
             .signature = "(values: T, indices: i32) -> T",
             .attributes = {"rows"},
             .help = "rows of zeros, with each row of the values added at its index",
             .shape_rule = scatter_shape,
             .gradient = [](const Backward& b, int) { return gather(b.gradient, b.inputs[1]); }});
  ops.add(Op{.name = "first_places",
             .signature = "(indices: i32) -> i32",
             .help = "for each index, the place at which it first occurs",
             .shape_rule = same_as_first});
  ops.add(Op{.name = "pick",
             .signature = "(x: T, indices: i32) -> T",
             .help = "one element from each run along the last axis",
             .shape_rule = pick_shape,
             .gradient = [](const Backward& b,
                            int) { return place(b.gradient, b.inputs[1], b.inputs[0].size(-1)); },
             .row_split = row_by_row_unless_flat},
          {.onnx = onnx_pick});
  ops.add(Op{.name = "place",
             .signature = "(values: T, indices: i32) -> T",
             .attributes = {"depth"},
             .help = "each value at its index along a new last axis of zeros",
             .shape_rule = place_shape,
             .gradient = [](const Backward& b, int) { return pick(b.gradient, b.inputs[1]); },
             .row_split = row_by_row},
          {.onnx = onnx_place});
}

}  // namespace

void add_movement_ops(OpRegistry& ops) {
  add_view_ops(ops);
  add_index_ops(ops);
  ops.add(Op{.name = "copy",
             .signature = "(x: A) -> A",
             .help = "x, in memory of its own",
             .shape_rule = same_as_first,
             .gradient = [](const Backward& b, int) { return b.gradient; },
             .row_split = row_by_row},
          {.onnx = onnx_twin("Identity")});
  ops.add(
      Op{.name = "print",
         .signature = "(x: T) -> T",
         .attributes = {"label"},
         .help = "x, whose first value, mean and range it prints",
         .shape_rule = same_as_first,
         .gradient = [](const Backward& b, int) { return b.gradient; },
         .portable = [](const std::vector<Expr>& inputs, const Attributes&) { return inputs[0]; }});
  ops.add(Op{.name = "concat",
             .signature = "(parts: A...) -> A",
             .attributes = {"axis"},
             .help = "the parts end to end along one axis",
             .shape_rule = concat_shape,
             .gradient = concat_gradient,
             .row_split = row_by_row_unless_first_axis},
          {.onnx = [](const OnnxCall& c) { return c.graph.concat(c.x, c.integer("axis")); }});
  ops.add(
      Op{.name = "repeat",
         .signature = "(x: T) -> T",
         .attributes = {"axis", "size"},
         .help = "x with an axis of size 1 stretched",
         .shape_rule = repeat_shape,
         .gradient = [](const Backward& b,
                        int) { return reshape(sum(b.gradient, axis_of(b)), b.inputs[0].shape()); },
         .row_split = repeat_rows},
      {.onnx = [](const OnnxCall& c) { return c.graph.expand(c.x[0], c.call.output.shape); }});
  ops.add(Op{.name = "swap_axes",
             .signature = "(x: A) -> A",
             .attributes = {"axis"},
             .help = "x with one axis and the next exchanged",
             .shape_rule = swap_shape,
             .gradient = [](const Backward& b, int) { return swap_axes(b.gradient, axis_of(b)); },
             .row_split = row_by_row_unless_first_axis},
          {.onnx = onnx_swap_axes});
}

Expr stop_gradient(Expr x) { return apply_op("stop_gradient", {x}); }

Expr reshape(Expr x, Shape shape) {
  return x.shape() == shape ? x : apply_op("reshape", {x}, {{"shape", std::move(shape)}});
}

Expr broadcast_to(Expr x, const Shape& shape) {
  if (x.shape().size() > shape.size()) {
    throw Error("cannot broadcast " + to_string(x.type()) + " to " + to_string(shape));
  }
  Shape padded(shape.size() - x.shape().size(), 1);
  padded.insert(padded.end(), x.shape().begin(), x.shape().end());
  x = reshape(x, padded);
  for (std::int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (padded[axis] == shape[axis]) continue;
    x = apply_op("repeat", {x}, {{"axis", axis}, {"size", shape[axis]}});
  }
  return x;
}

Expr slice(Expr x, int axis, std::int64_t begin, std::int64_t size) {
  if (begin == 0 && size == x.size(axis)) return x;
  return apply_op("slice", {x},
                  {{"axis", absolute_axis(x, axis)}, {"begin", begin}, {"size", size}});
}

Expr concat(const std::vector<Expr>& parts, int axis) {
  require(!parts.empty(), "concat was given no parts");
  if (parts.size() == 1) return parts[0];
  return apply_op("concat", parts, {{"axis", absolute_axis(parts[0], axis)}});
}

Expr swap_axes(Expr x, int axis) {
  return apply_op("swap_axes", {x}, {{"axis", absolute_axis(x, axis)}});
}

Expr gather(Expr x, Expr indices) { return apply_op("gather", {x, indices}); }
Expr scatter_add(Expr values, Expr indices, std::int64_t rows) {
  return apply_op("scatter_add", {values, indices}, {{"rows", rows}});
}
Expr print(Expr x, const std::string& label) { return apply_op("print", {x}, {{"label", label}}); }
Expr pick(Expr x, Expr indices) { return apply_op("pick", {x, indices}); }

Expr one_hot(Expr indices, std::int64_t depth) {
  return place(indices.graph().constant({DType::f32, indices.shape()}, {1}), indices, depth);
}

}  // namespace troupe
