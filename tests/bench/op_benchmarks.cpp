// Times every op case with every instruction set that this processor has, and on the first GPU.
#include <benchmark/benchmark.h>

#include "cpu/cpu_device.h"
#include "cpu/instruction_set.h"
#include "cuda/parity.h"

int main(int argc, char** argv) {
  using namespace troupe;
  std::vector<test::OpCase> cases = test::op_cases();
  for (const std::int64_t images : {1, 8, 64}) {  // too large for the tests
    const test::OpCase::Input image{{images, 14, 14, 128}},
        filter{.shape = {3, 3, 128, 128}, .signs = true};
    cases.push_back({"conv2d",
                     {image, filter, {{128}}},
                     {{"stride", 1}, {"padding", 1}, {"activation", "identity"}}});
    cases.push_back({"BinaryConv2D",
                     {image, filter, filter},
                     {{"stride", 1}, {"padding", 1}, {"binary_input", 1}}});
  }
  for (const test::OpCase& op_case : cases) {
    if (test::ops_for().at(op_case.op).kernels.empty()) continue;
    for (const std::string& set : usable_instruction_sets()) {
      const auto time = [&op_case, set](benchmark::State& state) {
        test::BoundCase bound(test::ops_for(set), op_case, DType::f32);
        // Through a device, so that denormals are flushed as they are in training.
        CpuDevice device;
        const auto program = device.record({{.kernel = {[&](const Operands&) { bound.run(); }}}});
        while (state.KeepRunning()) program();
      };
      benchmark::RegisterBenchmark((op_case.label() + " /" + set).c_str(), time);
    }
    if (find_gpus().usable.empty()) continue;
    const auto time = [&op_case](benchmark::State& state) {
      constexpr int kRepeats =
          100;  // in one graph, as a launch of its own takes longer than most ops
      const auto gpu = open_device(test::kGpu);
      const test::DeviceCase bound(*gpu, op_case, kRepeats);
      while (state.KeepRunningBatch(kRepeats)) {
        bound.run();
        gpu->synchronize();
      }
    };
    benchmark::RegisterBenchmark((op_case.label() + " /cuda").c_str(), time)->UseRealTime();
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
