// The ops that rest on cuBLAS.
#include <algorithm>

#include "cuda/kernel_table.h"

namespace troupe::cuda {
namespace {

/// A row-major matrix whose rows lie `pitch` apart, or its transpose.
struct Factor {
  const float* values;
  std::int64_t pitch;
  bool transposed = false;
};

cublasComputeType_t compute_type(Precision precision) {
  if (precision == Precision::bf16) return CUBLAS_COMPUTE_32F_FAST_16BF;
  return precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// A product of [rows, depth] and [depth, columns]. Each has a workspace of its own, because
/// products on one handle may run at the same time.
class Product {
 public:
  Product(Context& context, std::int64_t rows, std::int64_t depth, std::int64_t columns,
          Scratch& scratch)
      : handle_(context.cublas()),
        compute_(compute_type(context.settings().precision)),
        rows_(narrow(rows)),
        depth_(narrow(depth)),
        columns_(narrow(columns)),
        // Room to split the sums 32 ways, which cuBLAS does for a small result.
        workspace_bytes_(
            std::clamp<std::size_t>(32 * rows * columns * sizeof(float), 128 << 10, 16 << 20)),
        workspace_(scratch.add(workspace_bytes_)) {}

  /// With a `count` above 1, it multiplies that many dense matrices, which lie end to end.
  void plan(Factor a, Factor b, float* to, const Operands& operands, Steps& steps,
            std::int64_t count = 1) const {
    steps.call([=, *this, workspace = workspace_.in(operands)](cudaStream_t) {
      const float one = 1;
      const float zero = 0;
      const auto form = [](const Factor& x) { return x.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
      check(cublasSetWorkspace(handle_, workspace, workspace_bytes_), "take a workspace");
      // cuBLAS is column-major, so it sees every matrix transposed, and (a b)^T = b^T a^T.
      const cublasStatus_t status =
          count == 1
              ? cublasGemmEx(handle_, form(b), form(a), columns_, rows_, depth_, &one, b.values,
                             CUDA_R_32F, narrow(b.pitch), a.values, CUDA_R_32F, narrow(a.pitch),
                             &zero, to, CUDA_R_32F, columns_, compute_, CUBLAS_GEMM_DEFAULT)
              : cublasGemmStridedBatchedEx(
                    handle_, form(b), form(a), columns_, rows_, depth_, &one, b.values, CUDA_R_32F,
                    narrow(b.pitch), 1LL * depth_ * columns_, a.values, CUDA_R_32F, narrow(a.pitch),
                    1LL * rows_ * depth_, &zero, to, CUDA_R_32F, columns_, 1LL * rows_ * columns_,
                    narrow(count), compute_, CUBLAS_GEMM_DEFAULT);
      check(status, "multiply matrices");
    });
  }

 private:
  cublasHandle_t handle_;
  cublasComputeType_t compute_;
  int rows_, depth_, columns_;
  std::size_t workspace_bytes_;
  Scratch::Part workspace_;
};

Kernel bind_matmul(Context& context, const Call& call) {
  const bool transpose_a = call.attributes.integer("transpose_a") != 0;
  const bool transpose_b = call.attributes.integer("transpose_b") != 0;
  const std::int64_t columns = call.output.shape.back(), rows = call.output.shape.end()[-2];
  const std::int64_t count = call.output.size() / (rows * columns);
  Scratch scratch;
  const Product product(context, rows, call.inputs[0].size() / (count * rows), columns, scratch);
  const auto plan = [=](const Operands& operands, Steps& steps) {
    product.plan({operands.in<float>(0), call.inputs[0].shape.back(), transpose_a},
                 {operands.in<float>(1), call.inputs[1].shape.back(), transpose_b},
                 operands.out<float>(), operands, steps, count);
  };
  return kernel_of(plan, scratch.bytes());
}

template <class Cell>
Kernel bind_recurrence(Context& context, const Call& call) {
  const std::int64_t rows = call.inputs[0].shape[0];
  const std::int64_t units = call.inputs[1].shape[0];
  const std::int64_t batch = call.inputs[2].shape[0];
  const std::int64_t fed = Cell::kFedBlocks * units, width = Cell::kStateBlocks * units;
  Scratch scratch;
  const Product product(context, batch, units, fed, scratch);
  const Scratch::Part recurrent_sums = scratch.add(batch * fed * sizeof(float));
  const std::int64_t out_width = call.output.shape[1];
  const auto plan = [=](const Operands& operands, Steps& steps) {
    const float* before = operands.in<float>(2);
    for (std::int64_t row = 0, stride = width; row < rows; row += batch, stride = out_width) {
      float* after = operands.out<float>() + row * out_width;
      product.plan({before, stride}, {operands.in<float>(1), fed}, recurrent_sums.in(operands),
                   operands, steps);
      steps.each(batch * units,
                 CellStep<Cell>{operands.in<float>(0) + row * 4 * units,
                                recurrent_sums.in(operands), before, operands.in<float>(3) + row,
                                after, narrow(units), narrow(stride), narrow(out_width)});
      before = after;
    }
  };
  return kernel_of(plan, scratch.bytes());
}

template <class Cell>
Kernel bind_recurrence_gradient(Context& context, const Call& call) {
  const std::int64_t rows = call.inputs[0].shape[0];
  const std::int64_t units = call.inputs[1].shape[0];
  const std::int64_t batch = call.attributes.integer("batch");
  const std::int64_t fed = Cell::kFedBlocks * units, width = Cell::kStateBlocks * units;
  Scratch scratch;
  const Product product(context, batch, fed, units, scratch);
  const Scratch::Part to_hidden = scratch.add(batch * units * sizeof(float));
  const Scratch::Part to_carried = scratch.add(batch * units * sizeof(float));
  const auto plan = [=](const Operands& operands, Steps& steps) {
    const float* later_resets = nullptr;
    for (std::int64_t row = rows - batch; row >= 0; row -= batch) {
      float* to = operands.out<float>() + row * 4 * units;
      steps.each(batch * units, CellStepBack<Cell>{operands.in<float>(0) + row * 4 * units,
                                                   operands.in<float>(2) + row * width,
                                                   operands.in<float>(4) + row * width,
                                                   later_resets, to_hidden.in(operands),
                                                   to_carried.in(operands), to, narrow(units)});
      if (row == 0) break;
      product.plan({to, 4 * units}, {operands.in<float>(1), fed, true}, to_hidden.in(operands),
                   operands, steps);
      later_resets = operands.in<float>(3) + row;
    }
  };
  return kernel_of(plan, scratch.bytes());
}

template <class Cell>
void add_cell(KernelTable& table) {
  for (const char* name : {Cell::kName, Cell::kWithSumsName})
    table.add(name, "(f32, f32, f32, f32) -> f32", bind_recurrence<Cell>);
  table.add(Cell::kGradientName, "(f32, f32, f32, f32, f32) -> f32",
            bind_recurrence_gradient<Cell>);
}

}  // namespace

Kernel bind_dense(Context& context, const Call& call) {
  const std::int64_t rows = call.output.shape[0];
  const std::int64_t depth = call.inputs[0].shape[1];
  const std::int64_t columns = call.output.shape[1];
  const int activation = function_number(call.attributes.text("activation"));
  Scratch scratch;
  const Product product(context, rows, depth, columns, scratch);
  const auto plan = [=](const Operands& operands, Steps& steps) {
    auto* to = operands.out<float>();
    product.plan({operands.in<float>(0), depth}, {operands.in<float>(1), columns}, to, operands,
                 steps);
    steps.each(rows * columns, AddBias{to, operands.in<float>(2), narrow(columns), activation});
  };
  return kernel_of(plan, scratch.bytes());
}

void add_product_kernels(KernelTable& table) {
  table.add("matmul", "(f32, f32) -> f32", bind_matmul);
  table.add("dense", "(f32, f32, f32) -> f32", bind_dense);
  table.add("batched_matmul", "(f32, f32) -> f32", bind_matmul);
  add_cell<math::Lstm>(table);
  add_cell<math::Gru>(table);
}

}  // namespace troupe::cuda
