#include <cmath>

#include "gpu_test.h"

namespace troupe::test {
namespace {

using GpuOps = GpuTest;

const DeviceSettings kOwnKernels{.own_convolutions = true};

bool is_convolution(const OpCase& op_case) { return op_case.op.starts_with("conv2d"); }

/// As between instruction sets: a large case sums thousands of terms.
double allowed_error(const OpCase& op_case) { return op_case.large ? 5e-4 : 1e-5; }

TEST_F(GpuOps, EveryCaseAgreesWithTheCpu) {
  const auto gpu = open_device(kGpu);
  for (const OpCase& op_case : op_cases()) {
    if (ops_for().at(op_case.op).kernels.empty()) continue;
    EXPECT_LT(error_against_cpu(*gpu, op_case), allowed_error(op_case)) << op_case.label();
  }
}

TEST_F(GpuOps, EveryCaseOfAConvolutionAgreesWithTheOtherSettings) {
  for (const DeviceSettings& settings : {DeviceSettings{.deterministic = false}, kOwnKernels}) {
    const auto gpu = open_device(kGpu, settings);
    for (const OpCase& op_case : op_cases()) {
      if (!is_convolution(op_case)) continue;
      EXPECT_LT(error_against_cpu(*gpu, op_case), allowed_error(op_case)) << op_case.label();
    }
  }
}

/// `rounding` is 2^-11 for TF32 and 2^-8 for bf16. Gives the largest error, in that unit.
double expect_within_rounding(Precision precision, double rounding) {
  const auto gpu = open_device(kGpu, {.precision = precision, .own_convolutions = true});
  double largest = 0;
  for (const OpCase& op_case : op_cases()) {
    if (!is_convolution(op_case) && op_case.op != "matmul") continue;
    // Factors below 1 are each off by under one rounding, in either direction, so a sum of n
    // products is off by about sqrt(n) / 3 of them. This allows nine times that, with n taken
    // generously.
    const double terms = static_cast<double>(
        std::max(element_count(op_case.inputs[0].shape) / op_case.inputs[0].shape.back(),
                 element_count(op_case.inputs[1].shape) / op_case.inputs[1].shape.back()));
    const double error = error_against_cpu(*gpu, op_case) / rounding;
    EXPECT_LT(error, 3 * std::sqrt(terms)) << op_case.label();
    largest = std::max(largest, error);
  }
  return largest;
}

TEST_F(GpuOps, Tf32StaysWithinItsRounding) { expect_within_rounding(Precision::tf32, 0x1p-11); }

TEST_F(GpuOps, Bf16StaysWithinItsRounding) {
  EXPECT_GT(expect_within_rounding(Precision::bf16, 0x1p-8), 1) << "it does not round";
}

TEST_F(GpuOps, ConvolutionsAndTheirGradientsAgreeForEveryWindow) {
  const auto with_cudnn = open_device(kGpu);
  const auto gpu = open_device(kGpu, kOwnKernels);
  for (int size = 1; size <= 5; ++size) {
    for (int stride = 1; stride <= 4; ++stride) {
      for (int padding = 0; padding < size; ++padding) {
        const Shape image{2, 7, 5, 16};
        const Shape filter{size, size, 16, 16};
        const auto slid = [&](int axis) { return (image[axis] + 2 * padding - size) / stride + 1; };
        const Shape result{2, slid(1), slid(2), 16};
        const auto with = [&](const char* name, const Attributes::Value& value) {
          return Attributes{{"stride", stride}, {"padding", padding}, {name, value}};
        };
        for (const OpCase& op_case : std::vector<OpCase>{
                 {"conv2d", {{image}, {filter}, {{16}}}, with("activation", "elu")},
                 {"conv2d_input_grad", {{filter}, {result}}, with("shape", image)},
                 {"conv2d_filter_grad", {{image}, {result}}, with("shape", filter)}}) {
          EXPECT_LT(error_against_cpu(*gpu, op_case), 2e-5) << op_case.label();
          EXPECT_LT(error_against_cpu(*with_cudnn, op_case), 2e-5) << op_case.label();
        }
      }
    }
  }
}

// With tiles enough for every processor, a warp no longer shares its tile. That takes over 1,000 of
// them on a large card; the emulator has two processors, and gets there in the ordinary cases.
TEST_F(GpuOps, ConvolutionsThatFillTheGpuAgree) {
  const bool emulated = find_gpus().usable[0].description.find("emulator") != std::string::npos;
  const std::int64_t images = emulated ? 3 : 200;
  const auto gpu = open_device(kGpu, kOwnKernels);
  for (const std::int64_t filters : {16, 32}) {
    const OpCase::Input pixels{{images, 21, 21, 4}, 0, 255, DType::u8};
    const OpCase::Input maps{{images, 21, 21, filters}};
    const OpCase::Input filter{{3, 3, filters, filters}};
    const Attributes forward{{"stride", 1}, {"padding", 1}, {"activation", "relu"}};
    const Attributes backward{{"stride", 1}, {"padding", 1}, {"shape", maps.shape}};
    for (const OpCase& op_case :
         std::vector<OpCase>{{"conv2d", {pixels, {{3, 3, 4, filters}}, {{filters}}}, forward},
                             {"conv2d", {maps, filter, {{filters}}}, forward},
                             {"conv2d_input_grad", {filter, maps}, backward}}) {
      EXPECT_LT(error_against_cpu(*gpu, op_case), 2e-5) << op_case.label();
    }
  }
}

// Otherwise a diverged network could act on as if it were sound.
TEST_F(GpuOps, PassNanOn) {
  for (const DeviceSettings& settings :
       {DeviceSettings{},
        kOwnKernels,
        {.precision = Precision::tf32, .own_convolutions = true},
        {.precision = Precision::bf16, .own_convolutions = true}}) {
    Workbench bench(ops_for(), open_device(kGpu, settings));
    const Expr x = log(bench.feed({1, 1, 1, 16}, Values(16, -1)));
    const Expr filter = bench.trace.constant({DType::f32, {1, 1, 16, 16}}, {1});
    const Expr bias = bench.trace.constant({DType::f32, {16}}, {1});
    for (const Values& y : bench.run({tanh(x), relu(x), elu(x), sigmoid(x), clamp(x, 0, 1), sum(x),
                                      max_pool(x, 1, {}), conv2d(x, filter, bias, {}, "relu")})) {
      EXPECT_TRUE(std::isnan(y[0]))
          << static_cast<int>(settings.precision) << settings.own_convolutions;
    }
  }
}

// Each step reads what other threads of the same block wrote in the step before.
TEST_F(GpuOps, ALongRunOfSmallOpsKeepsItsOrder) {
  const auto result_on = [](const std::string& device) {
    Workbench bench(ops_for(), open_device(device));
    Expr x = bench.feed(OpCase{"", {{{30, 50}}}}.make_inputs(DType::f32)[0]);
    for (int i = 0; i < 40; ++i) {
      x = reshape(swap_axes(x, 0), {30, 50}) - mean(slice(x, 0, 1, 3), 0) / 2;
    }
    return bench.value_of(x);
  };
  EXPECT_LT(worst_error(result_on(kGpu), result_on("cpu")), 1e-5);
}

}  // namespace
}  // namespace troupe::test
