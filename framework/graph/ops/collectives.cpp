// The ops by which the learners of a run share values. On a device that has no group, they copy.
#include "builtin_ops.h"

namespace troupe {
namespace {

TensorType gathered_shape(const Call& call) {
  TensorType result = call.inputs[0];
  require(!result.shape.empty(), "it takes rows");
  result.shape[0] *= call.attributes.integer("learners");
  return result;
}

}  // namespace

void add_collective_ops(OpRegistry& ops) {
  ops.add(Op{.name = "sum_over_learners",
             .signature = "(x: f32) -> f32",
             .help = "the sum of every learner's x",
             .shape_rule = same_as_first},
          {.is_collective = true});
  ops.add(Op{.name = "gather_over_learners",
             .signature = "(x: A) -> A",
             .attributes = {"learners"},
             .help = "the rows of every learner's x, in the order of their ranks",
             .shape_rule = gathered_shape},
          {.is_collective = true});
}

}  // namespace troupe
