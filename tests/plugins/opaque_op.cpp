// Two ops that copy their input: one has no portable form, and the other a wrong one.
#include <cstring>

#include "troupe/ops.h"
#include "troupe/plugin.h"

using namespace troupe;

TROUPE_PLUGIN(registry) {
  for (const std::string name : {"opaque", "misstated"}) {
    Op op{.name = name,
          .signature = "(x: T) -> T",
          .shape_rule = [](const Call& call) { return call.inputs[0]; },
          .gradient = [](const Backward& backward, int) { return backward.gradient; }};
    if (name == "misstated")
      op.portable = [](const std::vector<Expr>& x, const Attributes&) { return relu(x[0]); };
    registry.add_op(op);
    registry.add_kernel({name, "cpu", "(f32) -> f32", [](const Call& call) {
                           return Kernel{[bytes = call.output.bytes()](const Operands& operands) {
                             std::memcpy(operands.output, operands.inputs[0], bytes);
                           }};
                         }});
  }
}
