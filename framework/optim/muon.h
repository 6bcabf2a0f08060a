#pragma once

#include "trace.h"

namespace troupe {

/// Adds one step of Muon (Jordan et al. 2024) for a matrix or filter: Nesterov momentum, made
/// nearly orthogonal. It is scaled to the usual size of Adam's step (Liu et al. 2025), so that one
/// learning rate suits both. `scale` is as for an applier.
void apply_muon(Trace& trace, const Variable& variable, double momentum, Expr scale, Expr rate);

}  // namespace troupe
