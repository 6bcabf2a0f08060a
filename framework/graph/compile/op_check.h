#pragma once

#include "op_registry.h"

namespace troupe {

/// Runs one call on the CPU with random inputs, and compares its gradient with finite differences.
/// Gives the inputs for which they disagree. Only f32 is compared; other inputs are zero. Throws
/// `Error` if the kernel cannot be bound.
std::vector<int> find_wrong_gradients(const OpRegistry& ops, const Op& op, const Call& call);

/// Whether the op's portable form gives what its kernel does, for such inputs. True if it has none.
bool portable_form_agrees(const OpRegistry& ops, const Op& op, const Call& call);

/// Whether a call gives the same in two tiles as it does whole. True if it is never split.
bool row_split_agrees(const OpRegistry& ops, const Op& op, const Call& call);

}  // namespace troupe
