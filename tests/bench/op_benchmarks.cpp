// Times every op case with every instruction set that this processor has.
#include <benchmark/benchmark.h>

#include "cpu/instruction_set.h"
#include "support/graphs.h"
#include "support/op_cases.h"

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
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
