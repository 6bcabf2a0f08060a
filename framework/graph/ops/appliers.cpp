// The ops that change state. kernels/math/applier_math.h has the update rules.
#include "builtin_ops.h"

namespace troupe {
namespace {

/// The first `tensors` inputs have one shape, and the others are scalars.
auto effect_shape(std::size_t tensors) {
  return [tensors](const Call& call) {
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      require(i < tensors ? call.inputs[i] == call.inputs[0] : call.inputs[i].size() == 1,
              "the shapes do not match");
    }
    return TensorType{DType::f32, {0}};
  };
}

}  // namespace

void add_applier_ops(OpRegistry& ops) {
  ops.add(Op{.name = "assign",
             .signature = "(target: inout A, value: A) -> void",
             .help = "writes a value to a variable",
             .shape_rule = effect_shape(2)});
  ops.add(Op{.name = "apply_sgd",
             .signature = "(weights: inout f32, momentum: inout f32, gradient: f32, scale: f32, "
                          "rate: f32) -> void",
             .attributes = {"momentum"},
             .help = "one step of gradient descent with momentum",
             .shape_rule = effect_shape(3)});
  ops.add(Op{.name = "apply_rmsprop",
             .signature = "(weights: inout f32, rms: inout f32, momentum: inout f32, "
                          "gradient: f32, scale: f32, rate: f32) -> void",
             .attributes = {"decay", "momentum", "epsilon", "form"},
             .help = "one step of RMSProp",
             .shape_rule = effect_shape(4)});
  ops.add(Op{.name = "apply_centered_rmsprop",
             .signature = "(weights: inout f32, rms: inout f32, momentum: inout f32, "
                          "mean: inout f32, gradient: f32, scale: f32, rate: f32) -> void",
             .attributes = {"decay", "momentum", "epsilon", "form"},
             .help = "one step of RMSProp that divides by the gradient's variance",
             .shape_rule = effect_shape(5)});
  ops.add(Op{.name = "apply_adam",
             .signature = "(weights: inout f32, rms: inout f32, momentum: inout f32, "
                          "gradient: f32, scale: f32, rate: f32, epsilon: f32) -> void",
             .attributes = {"beta1", "beta2"},
             .help = "one step of Adam, with the bias corrections folded into rate and epsilon",
             .shape_rule = effect_shape(4)});
}

}  // namespace troupe
