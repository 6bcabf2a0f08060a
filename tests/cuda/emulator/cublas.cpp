#include <cublas_v2.h>

#include <algorithm>
#include <cstring>

#include "machine.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
};

using namespace emulator;

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an invalid value" : "refused by the emulator";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const auto lock = enter();
  if (breaks_capture()) return CUBLAS_STATUS_NOT_INITIALIZED;
  ++controls().allocations;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

/// It also goes back to the default workspace.
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  *handle = {streamId};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace,
                                  size_t workspaceSizeInBytes) {
  const auto lock = enter();
  if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0 ||
      !is_device_memory(workspace, workspaceSizeInBytes)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  *handle = {handle->stream, workspace, workspaceSizeInBytes};
  return CUBLAS_STATUS_SUCCESS;
}

/// C = alpha op(A) op(B) + beta C, all column-major, for op(A) of m x k and op(B) of k x n.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void* alpha,
                            const void* A, cudaDataType Atype, int lda, const void* B,
                            cudaDataType Btype, int ldb, const void* beta, void* C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t /*algo*/) {
  const auto lock = enter();
  const int bits = computeType == CUBLAS_COMPUTE_32F_FAST_16BF   ? 8
                   : computeType == CUBLAS_COMPUTE_32F_FAST_TF32 ? 11
                                                                 : 24;
  if (Atype != CUDA_R_32F || Btype != CUDA_R_32F || Ctype != CUDA_R_32F ||
      (bits == 24 && computeType != CUBLAS_COMPUTE_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const auto factor = [bits](const void* matrix, long at) {
    return rounded(static_cast<const float*>(matrix)[at], bits);
  };
  const auto fits = [](const void* matrix, int rows, int columns, int leading) {
    return rows >= 0 && columns >= 0 && leading >= std::max(1, rows) &&
           is_device_memory(matrix, ((columns - 1L) * leading + rows) * sizeof(float));
  };
  // With a square A a swap passes every check, and only the result shows it.
  const bool swapped = controls().fault == Fault::swapped_transpose && m == k;
  const bool plain_a = (transa == CUBLAS_OP_N) != swapped;
  const bool plain_b = transb == CUBLAS_OP_N;
  if (!(plain_a ? fits(A, m, k, lda) : fits(A, k, m, lda)) ||
      !(plain_b ? fits(B, k, n, ldb) : fits(B, n, k, ldb)) || !fits(C, m, n, ldc)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  // Without a workspace of the caller's it allocates one.
  if (handle->workspace == nullptr && breaks_capture()) return CUBLAS_STATUS_ALLOC_FAILED;

  const auto work = [=, context = *handle, scale = *static_cast<const float*>(alpha),
                     kept = *static_cast<const float*>(beta)] {
    if (context.workspace != nullptr) {
      std::memset(context.workspace, 0xff, std::min<std::size_t>(context.workspace_bytes, 4096));
    }
    for (long column = 0; column < n; ++column) {
      for (long row = 0; row < m; ++row) {
        double total = 0;
        for (long i = 0; i < k; ++i) {
          total += double{factor(A, plain_a ? row + i * lda : i + row * lda)} *
                   factor(B, plain_b ? i + column * ldb : column + i * ldb);
        }
        float& result = static_cast<float*>(C)[row + column * ldc];
        result = static_cast<float>(scale * total + (kept == 0 ? 0 : kept * result));
      }
    }
  };
  return enqueue(handle->stream, work) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                      : CUBLAS_STATUS_EXECUTION_FAILED;
}

/// The same for each of `batchCount` triples of matrices, which lie the given strides apart.
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void* alpha, const void* A, cudaDataType Atype,
                                          int lda, long long strideA, const void* B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void* beta, void* C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  for (int i = 0; i < batchCount && status == CUBLAS_STATUS_SUCCESS; ++i) {
    status = cublasGemmEx(handle, transa, transb, m, n, k, alpha,
                          static_cast<const float*>(A) + i * strideA, Atype, lda,
                          static_cast<const float*>(B) + i * strideB, Btype, ldb, beta,
                          static_cast<float*>(C) + i * strideC, Ctype, ldc, computeType, algo);
  }
  return status;
}
