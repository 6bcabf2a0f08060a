// The ops that keep and use the statistics of normalisation. See kernels/math/moment_math.h.
#include "builtin_ops.h"
#include "moment_math.h"

namespace troupe {
namespace {

TensorType shape_in_parts(const Call& call) {
  const Shape& shape = call.inputs[0].shape;
  const std::int64_t parts = call.attributes.integer("parts");
  require(shape.size() >= 2 && parts <= shape[0], "each part needs a row");
  return {DType::f64, {parts, shape[1], math::Moment::kSize}};
}

void require_moments(const TensorType& type) {
  require(type.shape.size() == 3 && type.shape[2] == math::Moment::kSize, "these are no moments");
}

TensorType standardized_shape(const Call& call) {
  const Shape& shape = call.inputs[0].shape;
  require(shape.size() == 2 && call.inputs[1].shape == Shape{shape[1]} &&
              call.inputs[2].shape == Shape{shape[1]},
          "each column needs a mean and a factor");
  return {DType::f32, shape};
}

std::string onnx_standardized(const OnnxCall& c) {
  const std::string scaled = c.graph.node("Mul", {c.graph.node("Sub", {c.x[0], c.x[1]}), c.x[2]});
  return c.graph.node("Clip", {scaled, c.scalar(-kLargestInput), c.scalar(kLargestInput)});
}

}  // namespace

void add_moment_ops(OpRegistry& ops) {
  ops.add(Op{.name = "moments",
             .signature = "(x: T) -> f64",
             .attributes = {"parts"},
             .help = "the count, mean, spread and extremes of each column, for runs of rows",
             .shape_rule = [](const Call& call) {
               require(call.inputs[0].shape.size() == 2, "it takes a matrix");
               return shape_in_parts(call);
             }});
  ops.add(Op{.name = "merge_moments",
             .signature = "(moments: f64) -> f64",
             .attributes = {"parts"},
             .help = "pools runs of moments",
             .shape_rule = [](const Call& call) {
               require_moments(call.inputs[0]);
               return shape_in_parts(call);
             }});
  ops.add(Op{.name = "scale_moments",
             .signature = "(moments: f64) -> f32",
             .attributes = {"scaling", "first"},
             .help = "the means, and then the scales, that normalisation uses",
             .shape_rule = [](const Call& call) {
               require_moments(call.inputs[0]);
               require(call.inputs[0].shape[0] == 1, "they must be merged first");
               return TensorType{DType::f32, {2, call.inputs[0].shape[1]}};
             }});
  ops.add(Op{.name = "standardize_pixels",
             .signature = "(pixels: u8, means: f32, factors: f32) -> f32",
             .help = "(pixels - means) * factors, within the limit of normalised inputs",
             .shape_rule = standardized_shape,
             .gradient = zero_gradient,
             .row_split = rows_of_first_input},
          {.onnx = onnx_standardized});
}

}  // namespace troupe
