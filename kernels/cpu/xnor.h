#pragma once

#include "geometry.h"
#include "simd.h"

namespace troupe::cpu {

/// The convolution of the signs of input 0 with the binarised filter, input 2.
template <class T>
Kernel bind_xnor_convolution(const Window& window, Index filters);

}  // namespace troupe::cpu
