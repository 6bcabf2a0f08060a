// The resident environments' kernels as plain C++.
#include "resident_kernels.cu"
