// The kernels as plain C++.
#include "cuda/fused_steps.cu"
#include "cuda/narrow_convolution.cu"
