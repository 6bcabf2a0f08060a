// The kernels as plain C++.
#include "cuda/narrow_convolution.cu"
#include "cuda/tasks.cu"
