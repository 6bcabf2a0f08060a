// The matrix product for a left operand with many zeros, as a ReLU and its gradient leave.
#pragma once

#include "product.h"

namespace troupe::cpu::sparse {

/// Returns false, having done nothing, if a sample of `a` shows that skipping would not pay.
/// The terms that remain are summed in the order of the dense product, so finite results are equal.
template <class Left, class Right>
bool try_multiply(const Product<float>& c, const Left& a, const Right& b);

}  // namespace troupe::cpu::sparse
