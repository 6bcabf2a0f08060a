// The parts of a categorical distribution that a trained policy shows. The arguments are as for
// `categorical`.
#pragma once

#include "troupe/distribution.h"

namespace troupe {

/// Gives [rows, choices], with the parts side by side.
Expr choice_probabilities(Expr logits, const std::vector<std::int64_t>& counts, Expr mask);
/// Gives the i32 [rows, parts] choices on which the uniform `draws` of that shape fall.
Expr choices_at(Expr logits, const std::vector<std::int64_t>& counts, Expr mask, Expr draws);

/// For an action whose part k is a choice among `counts[k]`, or real where that is 0. Its values
/// are all f32: a choice is the middle of its equal share of [-1, 1].
std::unique_ptr<Distribution> mixed_distribution(const std::vector<std::int64_t>& counts,
                                                 Expr logits, Expr mean, Expr log_std);

}  // namespace troupe
