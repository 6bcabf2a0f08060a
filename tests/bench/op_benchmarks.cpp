// Times every op case with every instruction set that this processor has, and on the first GPU.
#include <benchmark/benchmark.h>

#include "cpu/cpu_device.h"
#include "cpu/instruction_set.h"
#include "cuda/parity.h"

int main(int argc, char** argv) {
  using namespace troupe;
  for (const test::OpCase& op_case : test::op_cases()) {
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
