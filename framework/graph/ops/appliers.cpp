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

/// The gradient, which is input `states`, has a row for each index in the last input.
auto rows_shape(std::size_t states) {
  return [states](Call call) {
    const Shape rows = call.inputs.back().shape;
    call.inputs.pop_back();
    Shape& gradient = call.inputs[states].shape;
    require(!gradient.empty() && !call.inputs[0].shape.empty() && rows == Shape{gradient[0]},
            "each row of the gradient needs one index");
    gradient[0] = call.inputs[0].shape[0];
    return effect_shape(states + 1)(call);
  };
}

/// `states` are the weights and their slots, and `scalars` follow the gradient and its scale.
void add_applier(OpRegistry& ops, Op op, const std::vector<std::string>& states,
                 const std::string& scalars) {
  std::string inputs = "(";
  for (const std::string& state : states) inputs += state + ": inout f32, ";
  inputs += "gradient: f32, scale: f32, " + scalars;
  op.signature = inputs + ") -> void";
  op.shape_rule = effect_shape(states.size() + 1);
  ops.add(op);
  op.help = op.name + " for the given rows alone, none of them twice; -1 is no row";
  op.name += "_to_rows";
  op.signature = inputs + ", rows: i32) -> void";
  op.shape_rule = rows_shape(states.size());
  ops.add(op);
}

}  // namespace

void add_applier_ops(OpRegistry& ops) {
  ops.add(Op{.name = "assign",
             .signature = "(target: inout A, value: A) -> void",
             .help = "writes a value to a variable",
             .shape_rule = effect_shape(2)});
  ops.add(Op{.name = "apply_target_move",
             .signature = "(target: inout f32, weights: f32, scale: f32, rate: f32) -> void",
             .help = "moves target weights towards the scaled weights",
             .shape_rule = effect_shape(2)});
  add_applier(ops,
              {.name = "apply_sgd",
               .attributes = {"momentum"},
               .help = "one step of gradient descent with momentum"},
              {"weights", "momentum"}, "rate: f32");
  const std::vector<std::string> of_rmsprop{"decay", "momentum", "epsilon", "form"};
  add_applier(ops,
              {.name = "apply_rmsprop", .attributes = of_rmsprop, .help = "one step of RMSProp"},
              {"weights", "rms", "momentum"}, "rate: f32");
  add_applier(ops,
              {.name = "apply_centered_rmsprop",
               .attributes = of_rmsprop,
               .help = "one step of RMSProp that divides by the gradient's variance"},
              {"weights", "rms", "momentum", "mean"}, "rate: f32");
  add_applier(ops,
              {.name = "apply_adam",
               .attributes = {"beta1", "beta2"},
               .help = "one step of Adam, with the bias corrections folded into rate and epsilon"},
              {"weights", "rms", "momentum"}, "rate: f32, epsilon: f32");
}

}  // namespace troupe
