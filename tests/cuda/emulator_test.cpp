// The emulator is worth only as much as it refuses and catches.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cudnn.h>

#include "device_check.h"
#include "emulated_test.h"

namespace troupe::test {
namespace {

using emulator::Fault;
using testing::HasSubstr;

class Emulator : public EmulatedTest {
 protected:
  Emulator() {
    cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
    cudaMalloc(reinterpret_cast<void**>(&memory_), 100 * sizeof(float));
  }
  ~Emulator() override {
    cudaFree(memory_);
    cudaStreamDestroy(stream_);
  }

  cudaStream_t stream_ = nullptr;
  float* memory_ = nullptr;
};

TEST_F(Emulator, DefersWorkAndHidesItsMemory) {
  float value = 1;
  cudaMemsetAsync(memory_, 0, sizeof value, stream_);
  cudaMemcpyAsync(&value, memory_, sizeof value, cudaMemcpyDeviceToHost, stream_);
  EXPECT_EQ(value, 1);
  cudaStreamSynchronize(stream_);
  EXPECT_EQ(value, 0);
  EXPECT_EQ(cudaMemcpyAsync(&value, memory_, 4, cudaMemcpyHostToDevice, stream_),
            cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemsetAsync(memory_, 0, 401, stream_), cudaErrorInvalidValue);
  EXPECT_DEATH(value = *static_cast<volatile float*>(memory_), "");
}

#ifdef __SANITIZE_ADDRESS__
TEST_F(Emulator, ShowsAKernelsOverrunToAddressSanitizer) {
  const auto overrun = [&] {
    emulator::launch({dim3(1), dim3(101), 0, stream_}, [&] { memory_[threadIdx.x] = 0; });
    cudaStreamSynchronize(stream_);
  };
  EXPECT_DEATH(overrun(), "AddressSanitizer");
}
#endif

TEST_F(Emulator, RefusesToAllocateOrWaitDuringACapture) {
  void* more = nullptr;
  for (const auto& call : std::vector<std::function<cudaError_t()>>{
           [&] { return cudaMalloc(&more, 4); }, [&] { return cudaFree(memory_); },
           [&] { return cudaStreamSynchronize(stream_); },
           [&] { return cudaStreamQuery(stream_); }}) {
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), cudaSuccess);
    EXPECT_EQ(call(), cudaErrorStreamCaptureUnsupported);
    EXPECT_EQ(cudaStreamEndCapture(stream_, &graph), cudaErrorStreamCaptureInvalidated);
  }
}

// Read by columns, A is [1 3 5; 2 4 6] and B is [1; 0; 2].
TEST_F(Emulator, MultipliesColumnMajorAndChecksLeadingDimensions) {
  std::array<float, 11> values{1, 2, 3, 4, 5, 6, 1, 0, 2};
  cudaMemcpyAsync(memory_, values.data(), sizeof values, cudaMemcpyHostToDevice, stream_);
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  cublasSetStream(handle, stream_);
  const auto multiply = [&](cublasOperation_t form, int lda, int ldb, int ldc) {
    const float one = 1;
    return cublasGemmEx(handle, form, CUBLAS_OP_N, 2, 1, 3, &one, memory_, CUDA_R_32F, lda,
                        memory_ + 6, CUDA_R_32F, ldb, &one, memory_ + 9, CUDA_R_32F, ldc,
                        CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  };
  EXPECT_EQ(multiply(CUBLAS_OP_N, 1, 3, 2), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(CUBLAS_OP_T, 2, 3, 2), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(CUBLAS_OP_N, 2, 2, 2), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(CUBLAS_OP_N, 2, 3, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(CUBLAS_OP_N, 2, 3, 2), CUBLAS_STATUS_SUCCESS);
  cudaMemcpyAsync(values.data(), memory_ + 9, 2 * sizeof(float), cudaMemcpyDeviceToHost, stream_);
  cudaStreamSynchronize(stream_);
  EXPECT_EQ(values[0], 11);
  EXPECT_EQ(values[1], 14);
  cublasDestroy(handle);
}

TEST_F(Emulator, RefusesDescriptorsThatTheRealCudnnSaysDoNotFit) {
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t input = nullptr;
  cudnnTensorDescriptor_t output = nullptr;
  cudnnPoolingDescriptor_t pooling = nullptr;
  cudnnCreate(&handle);
  cudnnSetStream(handle, stream_);
  cudnnCreateTensorDescriptor(&input);
  cudnnCreateTensorDescriptor(&output);
  cudnnCreatePoolingDescriptor(&pooling);
  cudnnSetTensor4dDescriptor(input, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 1, 6, 4);
  cudnnSetPooling2dDescriptor(pooling, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2);
  const auto pool_to = [&](int height, int width) {
    const float one = 1;
    cudnnSetTensor4dDescriptor(output, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 1, height, width);
    return cudnnPoolingForward(handle, pooling, &one, input, memory_, &one, output, memory_ + 50);
  };
  EXPECT_EQ(pool_to(2, 3), CUDNN_STATUS_BAD_PARAM);
  EXPECT_EQ(pool_to(3, 2), CUDNN_STATUS_SUCCESS);
  cudnnDestroyPoolingDescriptor(pooling);
  cudnnDestroyTensorDescriptor(input);
  cudnnDestroyTensorDescriptor(output);
  cudnnDestroy(handle);
}

using PlantedFaults = EmulatedTest;

TEST_F(PlantedFaults, ShowInTheOpCases) {
  const auto gpu = open_device(kGpu, {.own_convolutions = true});
  for (const auto& [fault, op] :
       {std::pair(Fault::swapped_transpose, "matmul f32[256, 64] f32[64, 64]"),
        {Fault::missing_barrier, "conv2d f32[3, 9, 9, 64]"}}) {
    const auto op_case = std::ranges::find_if(
        op_cases(), [label = op](const OpCase& each) { return each.label().starts_with(label); });
    ASSERT_NE(op_case, op_cases().end()) << op;
    controls_.fault = Fault::none;
    EXPECT_LT(error_against_cpu(*gpu, *op_case), 5e-4) << op;
    controls_.fault = fault;
    EXPECT_GT(error_against_cpu(*gpu, *op_case), 0.1) << op;
  }
}

TEST_F(PlantedFaults, EachFailsTheCheckBeforeTraining) {
  Rig rig;
  rig.configure("PaddleDuelSmall-v0", "a3c",
                {"env.frame_stack=4", "network.hidden=[16, 16]", "agent.rollout_steps=4",
                 "actors.envs_each=4"});
  const auto check = [&] { check_against_cpu(*rig.experiment, kGpu); };
  EXPECT_EQ(error_of(check), "nothing was thrown");
  for (const Fault fault : {Fault::swapped_transpose, Fault::missing_barrier,
                            Fault::missing_stream_wait, Fault::missing_graph_edge}) {
    controls_.fault = fault;
    EXPECT_THAT(error_of(check), HasSubstr("cuda:0 disagrees with the CPU"))
        << static_cast<int>(fault);
  }
}

}  // namespace
}  // namespace troupe::test
