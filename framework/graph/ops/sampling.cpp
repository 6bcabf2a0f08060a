#include "builtin_ops.h"

namespace troupe {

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
  ops.add(Op{.name = "choose",
             .signature = "(probabilities: T, draws: T) -> i32",
             .help = "the index along the last axis that each uniform draw falls on",
             .shape_rule =
                 [](const Call& call) {
                   require(leading_shape(call) == call.inputs[1].shape, "each run needs one draw");
                   return TensorType{DType::i32, call.inputs[1].shape};
                 },
             .row_split = row_by_row_unless_flat});
}

Expr choose(Expr probabilities, Expr draws) { return apply_op("choose", {probabilities, draws}); }

}  // namespace troupe
