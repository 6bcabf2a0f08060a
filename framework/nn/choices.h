// The parts of a categorical distribution that a trained policy shows. The arguments are as for
// `categorical`.
#pragma once

#include "troupe/distribution.h"

namespace troupe {

/// Gives [rows, choices], with the parts side by side.
Expr choice_probabilities(Expr logits, const std::vector<std::int64_t>& counts, Expr mask);
/// Gives the i32 [rows, parts] choices on which the uniform `draws` of that shape fall.
Expr choices_at(Expr logits, const std::vector<std::int64_t>& counts, Expr mask, Expr draws);

}  // namespace troupe
